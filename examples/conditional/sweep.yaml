apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: model-choice
spec:
  objective:
    primaryMetric: accuracy
    goal: maximize
  searchSpace:
    # A map's members are searched only in the trials that choose that map.
    model:
      type: choice
      values:
        - name: svm
          C: {type: loguniform, min: 0.01, max: 100}
          gamma: {type: loguniform, min: 1e-4, max: 1}
        - name: forest
          n_estimators: {type: steps, min: 20, max: 100, step: 20}
          max_depth: {type: choice, values: [2, 4, 8]}
  sampling:
    algorithm: sobol
    seed: 1
  limits:
    maxTotalTrials: 10
  trial:
    arguments: none  # The script reads $SWEEP_PARAMETERS. As flags they would be --model.name=svm --model.C=3.1 ...
    template:
      spec:
        containers:
          - name: train
            image: example.com/sweepjob-digits:1
            command: [python, train.py]
