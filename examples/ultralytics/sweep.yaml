apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: ultralytics
spec:
  objective:
    primaryMetric: metrics/accuracy_top1
    goal: maximize
  metrics:
    source: stdout
  searchSpace:
    lr0: {type: choice, values: [0.0000001, 0.001]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/ultralytics:1
            command: [python, train.py, "--project=${{trial.outputDir}}"]
