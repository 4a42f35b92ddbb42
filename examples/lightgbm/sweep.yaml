apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: lightgbm
spec:
  objective:
    primaryMetric: valid_1's rmse
    goal: minimize
  metrics:
    source: stdout
  searchSpace:
    num_leaves: {type: choice, values: [3, 64]}
    min_data_in_leaf: {type: choice, values: [1, 150]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/lightgbm:1
            command: [python, train.py]
