import json
import socket
import ssl

import pytest

from tests.support.certificates import OlderAuthority
from tests.support.collecting import call, collecting, curve
from tests.support.recording_server import recording_server

API = "/api/2.0/mlflow/runs/"
ARTIFACTS = "/api/2.0/mlflow-artifacts/artifacts/"
METRIC = {"key": "accuracy", "value": 0.5, "timestamp": 1}


def answer(request):
    """Names each run after the id that a test asks for."""
    if not request.path.endswith(("/create", "/update")):
        return 200, {"from": "server"}
    fields = json.loads(request.body)
    run_id = fields["run_id"]
    info = {
        "run_id": run_id,
        "status": fields.get("status", "RUNNING"),
        "artifact_uri": f"mlflow-artifacts:/1/{run_id}",
    }
    return 200, {"run": {"info": info}} if request.path.endswith("/create") else {"run_info": info}


@pytest.fixture
def server():
    with recording_server(answer) as server:
        yield server


@pytest.fixture
def collector(tmp_path, server):
    with collecting(tmp_path, "mlflow", forward_to=f"{server.url}/base/") as collector:
        yield collector


def send(collector, path, body, **options):
    return call(
        collector.environment["MLFLOW_TRACKING_URI"] + path, body, headers={"Authorization": "Bearer t"}, **options
    )


def endings(server):
    updates = [json.loads(request.body) for request in server.requests if request.path.endswith("/update")]
    return {update["run_id"]: update["status"] for update in updates}


def test_calls_reach_the_server_with_their_credentials_and_still_count(collector, server):
    send(collector, API + "create", {"run_id": "setup"})
    assert collector.source.run_id == "setup"
    assert send(collector, API + "log-metric", METRIC | {"run_id": "main"}) == (200, {"from": "server"})

    assert (curve(collector.close(killed=False)), collector.source.run_id) == ([0.5], "main")
    create, metric, *_ = server.requests
    assert (metric.path, metric.headers["Authorization"]) == (f"/base{API}log-metric", "Bearer t")
    assert metric.headers["Host"] == server.url.removeprefix("http://")
    assert json.loads(create.body)["tags"] == [{"key": "sweepjob.trial", "value": "sweep-0"}]
    assert json.loads(create.body)["run_name"] == "sweep-0"


@pytest.mark.parametrize(
    ("killed", "expected"),
    [(True, {"main": "KILLED", "open": "KILLED"}), (False, {"main": "FINISHED", "open": "FAILED"})],
)
def test_no_run_stays_running_and_a_stopped_trial_is_killed(collector, server, killed, expected):
    send(collector, API + "create", {"run_id": "main"})
    send(collector, API + "create", {"run_id": "open"})
    send(collector, API + "update", {"run_id": "main", "status": "FINISHED"})
    collector.close(killed=killed)
    assert endings(server) == expected
    assert server.requests[-1].headers["Authorization"] == "Bearer t"


def test_artifacts_reach_both_the_server_and_the_output_folder(collector, server, tmp_path):
    content = bytes(range(256)) * 20_000
    send(collector, API + "create", {"run_id": "main"})
    for name in ("model/w%20x.bin", "..%2F..%2Fescaped"):
        assert send(collector, f"{ARTIFACTS}1/main/{name}", content, method="PUT")[0] == 200
        assert server.requests[-1].body == content
    assert (tmp_path / "output/artifacts/model/w x.bin").read_bytes() == content
    assert not list(tmp_path.rglob("escaped"))


def test_an_output_folder_that_cannot_be_written_does_not_fail_the_upload(collector, server, tmp_path):
    (tmp_path / "output/artifacts").write_text("in the way")
    send(collector, API + "create", {"run_id": "main"})
    assert send(collector, f"{ARTIFACTS}1/main/model", b"weights", method="PUT")[0] == 200
    assert server.requests[-1].body == b"weights"
    assert "but not the output folder" in collector.notes[0]


def test_a_server_that_the_environment_names_is_forwarded_to(server, tmp_path):
    named = {"MLFLOW_TRACKING_URI": server.url.replace("//", "//me:p%40ss@")}
    with collecting(tmp_path, "mlflow", environment=named) as collector:
        call(f"{collector.environment['MLFLOW_TRACKING_URI']}{API}log-metric", METRIC)
    assert server.requests[0].headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_the_trainers_proxy_is_used(server, tmp_path):
    proxy = {"HTTP_PROXY": server.url}
    with collecting(tmp_path, "mlflow", environment=proxy, forward_to="http://127.0.0.1:1") as collector:
        send(collector, API + "log-metric", METRIC)
    assert server.requests[0].path == f"http://127.0.0.1:1{API}log-metric"


@pytest.mark.parametrize(
    ("authority", "insecure", "status"), [("right", "false", 200), ("wrong", "false", 502), ("wrong", "true", 200)]
)
def test_an_older_authority_is_accepted_and_still_checked(tmp_path, authority, insecure, status):
    authorities = {name: OlderAuthority(tmp_path / name) for name in ("right", "wrong")}
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*authorities["right"].issue("localhost"))
    variables = {
        "MLFLOW_TRACKING_SERVER_CERT_PATH": str(authorities[authority].path),
        "MLFLOW_TRACKING_INSECURE_TLS": insecure,
    }
    with (
        recording_server(answer, context) as server,
        collecting(tmp_path, "mlflow", environment=variables, forward_to=server.url) as collector,
    ):
        assert send(collector, API + "log-metric", METRIC)[0] == status


def test_a_server_that_is_down_is_named_without_its_password_and_loses_no_metric(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        with collecting(tmp_path, "mlflow", forward_to=url) as collector:
            assert [send(collector, API + "log-metric", METRIC)[0] for _ in range(2)] == [502, 502]
            assert curve(collector.close(killed=False)) == [0.5]
            assert url.replace("me:secret@", "") in collector.notes[0]
