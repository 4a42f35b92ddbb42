# Runs as it is on this machine (`sweepjob run sweep.yaml`). On a cluster it needs an image that holds train.py and
# scikit-learn.
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: pause-resume
spec:
  objective:
    primaryMetric: validation_loss
    goal: minimize
  searchSpace:
    learning_rate: {type: loguniform, min: 1e-5, max: 0.3}
    hidden_units: {type: qloguniform, min: 8, max: 256, q: 8}
  sampling:
    algorithm: bayesian
    seed: 1
  earlyTermination:
    type: adaptive
  limits:
    maxTotalTrials: 40
    maxConcurrentTrials: 2
    timeout: 30m
  trial:
    # The script continues from a checkpoint, so a trial that falls behind is paused, and may get another turn.
    resumes: true
    template:
      spec:
        containers:
          - name: train
            image: example.com/sweepjob-pause-resume:1
            command: [python, train.py]
            env:
              - {name: OMP_NUM_THREADS, value: "1"}
            resources:
              requests: {cpu: 250m, memory: 256Mi}
