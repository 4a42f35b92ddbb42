apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: lightning
spec:
  objective:
    primaryMetric: val_acc
    goal: maximize
  metrics:
    source: stdout
  searchSpace:
    lr: {type: choice, values: [0.00001, 0.01, 1.0]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/lightning:1
            command: [python, train.py, "--root_dir=${{trial.outputDir}}"]
