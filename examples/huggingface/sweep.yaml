apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata:
  name: huggingface
spec:
  objective:
    primaryMetric: eval_accuracy
    goal: maximize
  metrics:
    source: stdout
  searchSpace:
    learning_rate: {type: choice, values: [0.00001, 0.003, 1.0]}
  sampling:
    algorithm: grid
  limits:
    maxConcurrentTrials: 2
  trial:
    template:
      spec:
        containers:
          - name: train
            image: example.com/huggingface:1
            command: [python, train.py]
            args:
              - --output_dir=${{trial.outputDir}}
              - --num_train_epochs=3
              - --per_device_train_batch_size=32
              - --eval_strategy=epoch
              - --eval_on_start
