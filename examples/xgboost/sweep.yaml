apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: xgboost
spec:
  objective:
    primaryMetric: validation_1-mlogloss
    goal: minimize
  metrics:
    source: stdout
  searchSpace:
    learning_rate: {type: choice, values: [0.01, 0.3]}
    max_depth: {type: choice, values: [1, 4]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/xgboost:1
            command: [python, train.py]
