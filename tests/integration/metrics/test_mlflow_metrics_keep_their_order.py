import json
import threading

import pytest

from sweepjob.metrics.report import Report
from tests.support.collecting import call, collecting, curve
from tests.support.mlflow_scripts import run_script
from tests.support.recording_server import recording_server

FOLDS = """
import mlflow

with mlflow.start_run():
    for fold in range(3):
        for step in range(40):
            mlflow.log_metric("accuracy", 40 * fold + step, step=step, synchronous=SYNCHRONOUS)
            mlflow.log_metrics({"loss": -40 * fold - step}, step=step, synchronous=False)
"""


def folds():
    return [Report({"accuracy": number, "loss": -number}, number % 40) for number in range(120)]


@pytest.fixture
def collector(tmp_path):
    with collecting(tmp_path, "mlflow") as collector:
        yield collector


@pytest.mark.parametrize("variables", [{}, {"MLFLOW_ASYNC_LOGGING_BUFFERING_SECONDS": "1"}])
def test_asynchronous_and_synchronous_calls_keep_their_order_and_their_restarts(collector, tmp_path, variables):
    run_script(collector, tmp_path, FOLDS.replace("SYNCHRONOUS", "step % 7 == 0"), **variables)
    assert (collector.close(killed=False), collector.notes) == (folds(), ())


def test_one_sending_thread_keeps_the_order_without_the_plugin(collector, tmp_path):
    script = FOLDS.replace("SYNCHRONOUS", "False")
    run_script(collector, tmp_path, script, plugin=False, MLFLOW_ASYNC_LOGGING_THREADPOOL_SIZE="1")
    assert (collector.close(killed=False), collector.notes) == (folds(), ())


def test_equal_values_without_steps_all_count_though_the_script_never_sends_them(collector, tmp_path):
    script = """
import os, mlflow
for value in [1] * 50 + [3, 2]:
    mlflow.log_metric("accuracy", value, timestamp=1)
os._exit(0)
"""
    run_script(
        collector, tmp_path, script, MLFLOW_ENABLE_ASYNC_LOGGING="true", MLFLOW_ASYNC_LOGGING_BUFFERING_SECONDS="600"
    )
    assert curve(collector.close(killed=False)) == [1] * 50 + [3, 2]


def test_a_value_that_is_no_number_fails_as_it_does_without_the_plugin(collector, tmp_path):
    script = """
import mlflow, pytest
operation = mlflow.log_metric("accuracy", "high", synchronous=False)
with pytest.raises(mlflow.MlflowException):
    operation.wait()
mlflow.log_metric("accuracy", 1)
"""
    run_script(collector, tmp_path, script)
    assert (curve(collector.close(killed=False)), collector.notes) == ([1], ())


def test_a_server_gets_each_value_once_and_several_at_a_time_system_metrics_too(tmp_path):
    two_at_once = threading.Barrier(2, timeout=60)

    def answer(request):
        if request.path.endswith("log-batch"):
            two_at_once.wait()
        return 200, {}

    script = """
import mlflow
client = mlflow.MlflowClient()
for step in range(3):
    client.log_metric("a", "accuracy", step, step=step, synchronous=False)
    client.log_metric("a", "system/cpu", 50, step=step, synchronous=False)
mlflow.flush_async_logging()
"""
    with recording_server(answer) as server, collecting(tmp_path, "mlflow", forward_to=server.url) as collector:
        run_script(collector, tmp_path, script, MLFLOW_ASYNC_LOGGING_THREADPOOL_SIZE="1")
        assert collector.close(killed=False) == [Report({"accuracy": step}, step) for step in range(3)]
        assert collector.source.run_id == "a"
    batches = [json.loads(sent.body) for sent in server.requests if sent.path == "/api/2.0/mlflow/runs/log-batch"]
    sent = sorted((metric["key"], int(metric["step"])) for batch in batches for metric in batch["metrics"])
    assert sent == [(key, step) for key in ("accuracy", "system/cpu") for step in range(3)]


def test_the_plugin_leaves_calls_to_another_server_alone(collector, tmp_path):
    with recording_server(lambda request: (200, {})) as server:
        run_script(collector, tmp_path, f"import mlflow; mlflow.MlflowClient('{server.url}').log_metric('a', 'b', 1)")
    assert server.requests[-1].path == "/api/2.0/mlflow/runs/log-metric"
    assert collector.close(killed=False) == []


def test_without_the_plugin_a_late_value_does_not_look_like_a_restart(collector):
    for step, timestamp in [(0, 10), (2, 30), (1, 20), (3, 40), (0, 50), (1, 60)]:
        metric = {"run_id": "a", "key": "accuracy", "value": timestamp, "step": step, "timestamp": timestamp}
        call(f"{collector.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/runs/log-metric", metric)
    assert [report.step for report in collector.close(killed=False)] == [0, 2, None, 3, 0, 1]
    assert "out of order" in collector.notes[0]


def test_a_line_that_was_cut_short_costs_no_other(collector, tmp_path):
    with (tmp_path / "scratch-0/mlflow.jsonl").open("a") as journal:
        journal.write('\n["a",[["accuracy",0.')
    metric = {"run_id": "a", "key": "accuracy", "value": 1}
    call(f"{collector.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/runs/log-metric", metric)
    assert curve(collector.close(killed=False)) == [1]
    assert "were lost" in collector.notes[0]
