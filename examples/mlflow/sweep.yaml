# No MLflow server is needed: each trial's calls are answered for it, and its model lands in its output folder.
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: wine
spec:
  objective:
    primaryMetric: Pipeline_score_valid_x
    goal: maximize
  metrics:
    source: mlflow
  searchSpace:
    C: {type: choice, values: [0.01, 1]}
    kernel: {type: choice, values: [linear, rbf]}
  sampling:
    algorithm: grid
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/scikit-learn-with-mlflow:1
            command: [python, train.py]
