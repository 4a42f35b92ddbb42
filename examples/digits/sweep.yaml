# Runs as it is on this machine (`sweepjob run sweep.yaml`), and on a cluster once the image is built and pushed.
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: digits
spec:
  objective:
    primaryMetric: accuracy
    goal: maximize
  searchSpace:
    learning_rate: {type: loguniform, min: 1e-4, max: 1}
    hidden_units: {type: choice, values: [16, 64, 128]}
    batch_size: {type: choice, values: [16, 32]}
  sampling:
    algorithm: sobol
    seed: 1
  # From the fifth epoch on, stop every trial that is more than 2% behind the best one at the same epoch.
  earlyTermination:
    type: bandit
    slackFactor: 0.02
    delayEvaluation: 5
  limits:
    maxTotalTrials: 10
    maxConcurrentTrials: 2
    timeout: 30m
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/sweepjob-digits:1
            # Each trial's parameters are appended: --batch_size=32 --hidden_units=16 --learning_rate=0.0031
            command: [python, train.py]
            resources:
              requests: {cpu: 250m, memory: 256Mi}
