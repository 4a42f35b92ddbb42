apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: wandb
spec:
  objective:
    primaryMetric: val.acc
    goal: maximize
  metrics:
    source: wandb
  searchSpace:
    lr: {type: choice, values: [0.00001, 0.003]}
    hidden: {type: choice, values: [2, 64]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    arguments: none
    template:
      spec:
        containers:
          - name: train
            image: example.com/wandb:1
            command: [python, train.py]
            env:
              # Remove this to log to your W&B account too, if the trainer has its key.
              - {name: WANDB_MODE, value: offline}
