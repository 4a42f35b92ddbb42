import math

import pytest

from sweepjob.metrics.report import Report
from tests.support.collecting import call, collecting, curve
from tests.support.mlflow_scripts import run_script
from tests.support.waiting import eventually

SCRIPT = """
import mlflow

mlflow.set_experiment("mine")
with mlflow.start_run() as run:
    mlflow.log_param("rate", 0.1)
    mlflow.set_tag("team", "vision")
    mlflow.log_metric("accuracy", 0.25)
    mlflow.log_metric("accuracy", 0.5)
    mlflow.log_metrics({"accuracy": float("nan"), "loss": 2}, step=7)
    mlflow.log_text("weights", "sub folder/é.txt")
    model = mlflow.create_external_model(name="net")
    mlflow.register_model(model.model_uri, "registered")

    data = mlflow.get_run(run.info.run_id).data
    assert (data.params["rate"], data.tags["team"], data.metrics["loss"]) == ("0.1", "vision", 2)
    history = mlflow.MlflowClient().get_metric_history(run.info.run_id, "accuracy")
    assert [metric.value for metric in history[:2]] == [0.25, 0.5]
    assert mlflow.artifacts.load_text(f"runs:/{run.info.run_id}/sub folder/é.txt") == "weights"

mlflow.log_metric("accuracy", 0.75)
mlflow.log_text("later", "second.txt")
mlflow.end_run()
mlflow.start_run(run_id="0123456789abcdef0123456789abcdef")
"""


@pytest.fixture
def collector(tmp_path):
    with collecting(tmp_path, "mlflow") as collector:
        yield collector


def api(collector, route, fields=None):
    return call(f"{collector.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/{route}", fields)


def log_batch(collector, *metrics, **extra):
    metrics = [dict(zip(("key", "value", "step", "timestamp"), metric, strict=True), **extra) for metric in metrics]
    assert api(collector, "runs/log-batch", {"run_id": "a", "metrics": metrics}) == (200, {})


@pytest.mark.parametrize("plugin", [True, False])
def test_the_real_client_logs_and_reads_back(collector, tmp_path, plugin):
    run_script(collector, tmp_path, SCRIPT, plugin=plugin)

    first, second, third, last = collector.close(killed=False)
    assert [first, second, last] == [Report({"accuracy": value}, 0) for value in (0.25, 0.5, 0.75)]
    assert (math.isnan(third.values["accuracy"]), third.values["loss"], third.step) == (True, 2, 7)
    assert (tmp_path / "output/artifacts/sub folder/é.txt").read_text() == "weights"
    assert (tmp_path / "output/artifacts.2/second.txt").read_text() == "later"
    assert (tmp_path / "output/models/net/MLmodel").exists()
    assert (collector.notes, collector.source.run_id) == ((), None)


def test_a_report_does_not_wait_for_the_next_step(collector):
    log_batch(collector, ("accuracy", 1, 1, 5))
    assert eventually(collector.poll) == [Report({"accuracy": 1}, 1)]


def test_system_metrics_are_left_out_and_can_still_be_read_back(collector, tmp_path):
    script = """
import time, mlflow
with mlflow.start_run(log_system_metrics=True) as run:
    mlflow.log_metric("accuracy", 1, step=5)
    while "system/cpu_utilization_percentage" not in mlflow.get_run(run.info.run_id).data.metrics:
        time.sleep(0.1)
    mlflow.log_metric("system_loss", 2, step=5)
"""
    run_script(collector, tmp_path, script, MLFLOW_SYSTEM_METRICS_SAMPLING_INTERVAL="0.1")
    assert collector.close(killed=False) == [Report({"accuracy": 1, "system_loss": 2}, 5)]


def test_a_system_metric_can_be_the_primary_one(tmp_path):
    with collecting(tmp_path, "mlflow", "system/memory") as collector:
        log_batch(collector, ("system/cpu", 1, 0, 5), ("system/memory", 2, 0, 5))
        assert collector.close(killed=False) == [Report({"system/memory": 2}, 0)]


def test_one_batch_can_hold_many_intervals(collector):
    log_batch(collector, ("accuracy", 1, "1", "5"), ("loss", 9, 1, 5), ("accuracy", 2, 2, 5), ("accuracy", 3, 2, 6))
    assert collector.close(killed=False) == [
        Report({"accuracy": 1, "loss": 9}, 1),
        Report({"accuracy": 2}, 2),
        Report({"accuracy": 3}, 2),
    ]


def test_a_retried_request_counts_once_but_an_equal_value_counts_again(collector):
    for timestamp in (5, 5, 6):
        log_batch(collector, ("accuracy", "NaN", 0, timestamp))
    assert len(collector.close(killed=False)) == 2


def test_old_values_sent_again_for_a_model_do_not_count(collector):
    for start in range(1, 6000, 1000):
        log_batch(collector, *[("accuracy", time, 0, time) for time in range(start, start + 1000)])
    log_batch(collector, ("accuracy", 1, 0, 1), ("accuracy", 6000, 0, 6000), ("accuracy", -1, 0, 6001), model_id="m-1")
    assert curve(collector.close(killed=False)) == [*range(1, 6001), -1]


@pytest.mark.parametrize(
    "body", [b"{", b"[1]", {"value": 1}, {"key": "accuracy", "value": "high"}, {"key": "a", "step": 10**400}]
)
def test_a_malformed_request_gets_an_error_that_is_not_retried(collector, body):
    assert api(collector, "runs/log-metric", body)[0] == 400
    assert collector.close(killed=False) == []


def test_what_needs_a_real_server_says_so(collector):
    status, reply = api(collector, "registered-models/get?name=base")
    assert status == 404
    assert "spec.metrics.forwardTo" in reply["message"]


def test_a_store_that_cannot_be_forwarded_to_is_not_replaced_silently(tmp_path):
    with collecting(tmp_path, "mlflow", environment={"MLFLOW_TRACKING_URI": "postgresql://me:secret@db"}) as collector:
        [note] = collector.notes
    assert "spec.metrics.forwardTo" in note
    assert "secret" not in note
