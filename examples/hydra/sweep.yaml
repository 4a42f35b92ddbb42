apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: hydra
spec:
  objective:
    primaryMetric: val accuracy
    goal: maximize
  metrics:
    source: stdout
  searchSpace:
    model.hidden_layer_sizes: {type: choice, values: [[2], [64, 32]]}
    model.learning_rate_init: {type: choice, values: [0.00001, 0.003]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    arguments: hydra
    template:
      spec:
        containers:
          - name: train
            image: example.com/hydra:1
            command: [python, train.py, "hydra.run.dir=${{trial.outputDir}}"]
