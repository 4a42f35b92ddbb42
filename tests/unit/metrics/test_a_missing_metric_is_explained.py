import pytest

from sweepjob.metrics.hints import explain_missing_metric


@pytest.mark.parametrize(
    ("source", "names", "log", "fix"),
    [
        ("push", ["Accuracy", "val_accuracy"], "", "Set spec.objective.primaryMetric: 'Accuracy'."),
        ("push", ["acuracy", "loss"], "", "primaryMetric: 'acuracy'."),
        ("push", ["acc", "loss"], "", "primaryMetric: 'acc'."),
        ("mlflow", ["training_accuracy_score", "val_accuracy"], "", "'val_accuracy' or 'training_accuracy_score'."),
        ("push", ["loss"], "", "to one of them"),
        ("push", [], "epoch 1 accuracy=0.9\n", "set spec.metrics.source: stdout."),
        ("push", [], "val_accuracy: 0.9", "source: stdout and spec.objective.primaryMetric: 'val_accuracy'"),
        ("push", [], "INFO mlflow.tracking.fluent: Autologging enabled", "set spec.metrics.source: mlflow."),
        ("stdout", [], "logging to TensorBoard", "set spec.metrics.source: tensorboard."),
        ("stdout", [], "accuracy=0.9", "patterns did not match"),
        ("stdout", ["loss"], "accuracy: 98/100", "No value counts in 'accuracy: 98/100'"),
        ("mlflow", [], "", "mlflow.set_tracking_uri"),
        ("tensorboard", [], "", "spec.metrics.path"),
        ("push", [], "", 'sweepjob.log({"accuracy": value})'),
    ],
)
def test_the_message_lists_the_names_and_gives_the_fix(source, names, log, fix):
    message = explain_missing_metric("accuracy", source, names, log)
    assert fix in message
    assert all(repr(name) in message for name in names)


def test_a_near_name_is_shown_among_many():
    message = explain_missing_metric("val_loss", "push", [f"class_{n}" for n in range(500)] + ["val/loss"], "")
    assert "Metrics seen: 'val/loss', " in message
    assert "and 489 more" in message
