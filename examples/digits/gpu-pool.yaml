# A starting point for a cloud GPU pool. train.py itself computes on the CPU: put your own image and command here.
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: digits-gpu
spec:
  objective:
    primaryMetric: accuracy
    goal: maximize
  searchSpace:
    learning_rate: {type: loguniform, min: 1e-4, max: 1}
    hidden_units: {type: qloguniform, min: 16, max: 256, q: 16}
  sampling:
    algorithm: bayesian
  earlyTermination:
    type: median
    delayEvaluation: 5
  limits:
    maxTotalTrials: 40
    maxConcurrentTrials: 4  # as many GPUs as the sweep may take
    trialTimeout: 1h
    timeout: 12h
  trial:
    # A trial that loses its spot node runs again at no charge. This is for crashes.
    retries: 1
    template:
      spec:
        tolerations:
          # GKE puts this taint on GPU nodes, and it is the usual one on EKS.
          - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          # The taint in AKS's GPU guide, and the one that AKS puts on spot pools.
          - {key: sku, value: gpu, effect: NoSchedule}
          - {key: kubernetes.azure.com/scalesetpriority, value: spot, effect: NoSchedule}
        containers:
          - name: train
            image: example.com/sweepjob-digits:1
            command: [python, train.py]
            resources:
              requests: {cpu: 250m, memory: 512Mi}
              limits: {nvidia.com/gpu: 1}
