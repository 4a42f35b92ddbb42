"""The real program, outside a pod. It finds no trainer there, so SIGTERM ends it."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from sweepjob.metrics.batch import LOG_PREFIX, REPORTS_PATH, Batch
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import TrainerSetup
from sweepjob.metrics.sources import trainer_environment
from sweepjob.sidecar.config import Config
from tests.support.collecting import append, call, curve
from tests.support.ports import free_ports
from tests.support.recording_server import recording_server
from tests.support.waiting import eventually


class Operator:
    """The other end of the protocol. It gives each of `refusals` once, and stores the first `capacity` reports."""

    def __init__(self):
        self.reports, self.batches, self.refusals, self.capacity = [], [], [], 10**9

    def __call__(self, request):
        if self.refusals:
            return self.refusals.pop(0)
        batch = Batch.decode(request.body)
        if batch.first <= len(self.reports):
            self.reports += batch.reports[len(self.reports) - batch.first :]
        self.batches.append(batch)
        return 200, {"received": len(self.reports), "stored": min(self.capacity, len(self.reports))}


@pytest.fixture
def operator():
    operator = Operator()
    with recording_server(operator) as operator.server:
        yield operator


@contextmanager
def running_sidecar(folder, url, source="push", options=(), capture_pipe=None, **variables):
    """Afterwards it has `log`, `errors` and the `leftovers` in that log."""
    [port], path = free_ports(1), str(folder)
    (folder / "token").write_text("first")
    config = Config(CollectorSettings(source, "accuracy", "sweep-0"), "/p", url, path, path, "/none", path, path)
    config = config._replace(capture_pipe=capture_pipe)
    command = [sys.executable, "-I", *options, "-m", "sweepjob.sidecar", "127.0.0.1", str(port), config.encode()]
    with (folder / "log").open("w") as log, (folder / "errors").open("w") as errors:
        process = subprocess.Popen(command, stdout=log, stderr=errors, env=os.environ | variables)
    environment = trainer_environment(
        source, path, host="127.0.0.1", port=port, prefix="/p", trainer=TrainerSetup({}, path)
    )
    sidecar = SimpleNamespace(environment=environment)
    try:
        eventually(lambda: is_listening(port), interval=0.01)
        yield sidecar
        process.terminate()
        assert process.wait(60) == 0, (folder / "errors").read_text()
    finally:
        process.kill()
        process.wait()
    sidecar.log, sidecar.errors = (folder / "log").read_text(), (folder / "errors").read_text()
    lines = [line for line in sidecar.log.splitlines() if line.startswith(LOG_PREFIX)]
    sidecar.leftovers = [Batch.decode(line.removeprefix(LOG_PREFIX)) for line in lines]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def push(sidecar, values):
    append(sidecar, "".join(f'{{"accuracy": {value}}}\n' for value in values))


def test_reports_and_notes_go_out_on_one_connection_with_the_current_token(tmp_path, operator):
    with running_sidecar(tmp_path, operator.server.url, http_proxy="http://127.0.0.1:1") as sidecar:
        eventually(lambda: operator.batches == [Batch(0, [])])
        (tmp_path / "token").write_text("second")
        push(sidecar, range(20_000))
        append(sidecar, "not JSON\n")
        eventually(lambda: len(operator.reports) == 20_000 and operator.batches[-1].notes)

    requests = operator.server.requests
    assert curve(operator.reports) == list(range(20_000))
    assert [requests[index].headers["Authorization"] for index in (0, -1)] == ["Bearer first", "Bearer second"]
    assert {(request.path, request.client) for request in requests} == {(REPORTS_PATH, requests[0].client)}
    assert (sidecar.leftovers[-1].final, sidecar.leftovers[-1].end) == (True, 20_000)


def test_a_request_at_the_first_instant_is_answered(tmp_path, operator):
    with running_sidecar(tmp_path, operator.server.url) as sidecar:
        assert call(sidecar.environment["SWEEP_METRICS_URL"], {"accuracy": 1})[0] == 200
        eventually(lambda: curve(operator.reports) == [1])


def test_every_refusal_is_retried_and_told_once(tmp_path, operator):
    standby = (503, {}, {"Connection": "close"})
    operator.refusals = [standby, standby, (401, "who?"), (429, {}, {"Retry-After": "0"}), (404, {}), (200, [])]
    with running_sidecar(tmp_path, operator.server.url) as sidecar:
        push(sidecar, [1, 2])
        eventually(lambda: curve(operator.reports) == [1, 2] and "Reached" in (tmp_path / "log").read_text())
    assert sidecar.log.count(f"Cannot report to the operator at {operator.server.url}: HTTP 401") == 1


def test_what_a_restarted_operator_forgot_is_sent_again_and_the_unstored_rest_is_logged(tmp_path, operator):
    operator.capacity = 2
    with running_sidecar(tmp_path, operator.server.url) as sidecar:
        push(sidecar, range(5))
        eventually(lambda: len(operator.reports) == 5)
        del operator.reports[2:]
        push(sidecar, [5])
        eventually(lambda: curve(operator.reports) == list(range(6)))
    [batch] = sidecar.leftovers
    assert (batch.first, curve(batch.reports), batch.final) == (2, [2, 3, 4, 5], True)


@pytest.mark.parametrize("hangs", [False, True])
def test_with_the_operator_away_training_goes_on_and_the_log_holds_everything(tmp_path, hangs):
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        if hangs:
            away.listen()
        with running_sidecar(tmp_path, f"http://127.0.0.1:{away.getsockname()[1]}") as sidecar:
            assert call(sidecar.environment["SWEEP_METRICS_URL"], {"accuracy": 0})[0] == 200
            push(sidecar, range(1, 10_000))
    assert curve(report for batch in sidecar.leftovers for report in batch.reports) == list(range(10_000))
    assert "did not reach the operator" in sidecar.log


def test_logged_parameters_go_out_unprompted_and_long_ones_leave_room_for_reports(tmp_path, operator):
    long = [{"key": f"{number}" + "\N{ROCKET}" * 90, "value": "\N{ROCKET}" * 100} for number in range(150)]
    with running_sidecar(tmp_path, operator.server.url, "mlflow") as sidecar:
        api = sidecar.environment["MLFLOW_TRACKING_URI"] + "/api/2.0/mlflow/runs"
        run = {"run_id": call(f"{api}/create", {})[1]["run"]["info"]["run_id"]}
        assert call(f"{api}/log-batch", run | {"params": [*long, {"key": "lr", "value": "0.1"}]})[0] == 200
        eventually(lambda: operator.batches[-1].parameters["lr"] == "0.1")
        call(f"{api}/log-metric", run | {"key": "accuracy", "value": 1})
        eventually(lambda: curve(operator.reports) == [1])
    assert sidecar.leftovers[-1].parameters["lr"] == "0.1"


def test_only_pod_0_reports(tmp_path, operator):
    with running_sidecar(tmp_path, operator.server.url, SWEEP_POD_RANK="1") as sidecar:
        assert call(sidecar.environment["SWEEP_METRICS_URL"], {"accuracy": 1})[0] == 200
    assert (operator.server.requests, sidecar.leftovers) == ([], [])


@pytest.mark.parametrize("source", ["push", "mlflow", "tensorboard", "stdout"])
def test_it_loads_only_what_its_source_needs(tmp_path, operator, source):
    os.mkfifo(pipe := str(tmp_path / "pipe"))
    pipe = pipe if source == "stdout" else None
    with running_sidecar(tmp_path, operator.server.url, source, ["-X", "importtime"], pipe) as sidecar:
        pass
    lines = sidecar.errors.partition("| site\n")[2].splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines}
    # The copy module looks for Jython's `org`.
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names <= {"sweepjob", "org"}
    assert "_ssl" not in modules
    readers = {"mlflow": "store", "tensorboard": "events", "stdout": "reader"}
    assert {name for name, part in readers.items() if f"sweepjob.metrics.sources.{name}.{part}" in modules} <= {source}
    assert modules.isdisjoint({"_datetime", "_hashlib", "_random"})
    assert "sweepjob.sidecar.agent" in modules
