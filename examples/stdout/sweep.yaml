# To see what would be read from a log: python train.py | sweepjob validate sweep.yaml --log -
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: diabetes
spec:
  objective:
    primaryMetric: val_rmse
    goal: minimize
  metrics:
    source: stdout
  searchSpace:
    lr: {type: loguniform, min: 0.003, max: 0.5}
    depth: {type: steps, min: 1, max: 5}
  sampling:
    algorithm: sobol
  limits:
    maxTotalTrials: 8
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/sweepjob-digits:1
            command: [python, train.py]
