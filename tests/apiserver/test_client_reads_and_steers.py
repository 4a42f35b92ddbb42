"""No operator runs here, so the tests write the statuses that it would."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import sweepjob
from sweepjob.api import names
from sweepjob.client import connection, handle
from tests.support import manifests
from tests.support.local_sweeps import cli, manifest, run
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def _as_the_users_cluster(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))


@pytest.fixture
def on_cluster(kube):
    return lambda *arguments: cli("-n", kube.namespace, *arguments)


def set_status(kube, **status):
    generation = kube.get("SweepJob", "sweep")["metadata"]["generation"]
    kube.patch("SweepJob", "sweep", {"status": {"observedGeneration": generation} | status}, "status")


def add_trial(kube, uid, index, **status):
    trial = manifests.trial(names.trial_name("sweep", uid, index), index=index, parameters={"rate": index / 10})
    trial["metadata"]["labels"] = {names.SWEEP_UID_LABEL: uid, names.INDEX_LABEL: str(index)}
    name = kube.create(trial)["metadata"]["name"]
    kube.patch("SweepTrial", name, {"status": {"phase": "Running"} | status}, "status")
    return name


@pytest.fixture
def uid(kube):
    return kube.create(manifests.sweep())["metadata"]["uid"]


def test_trials_are_read_in_pages_and_only_this_sweeps(kube, uid, on_cluster, monkeypatch):
    monkeypatch.setattr(connection, "_PAGE_SIZE", 5)
    monkeypatch.setattr(handle, "_BATCH_SIZE", 5)
    for index in range(12):
        add_trial(kube, uid, index, score=index)
    add_trial(kube, "an-earlier-sweep-of-that-name", 3, score=99)

    rows = csv.DictReader(io.StringIO(on_cluster("trials", "sweep", "-o", "csv").stdout))

    assert [int(row["index"]) for row in rows] == list(range(11, -1, -1))
    assert len(sweepjob.get("sweep", namespace=kube.namespace).result().trials) == 12


def test_a_limit_and_a_phase_choose_among_all_trials_but_no_copy_of_one(kube, uid, on_cluster):
    for index, (phase, score) in enumerate([("Failed", 9), ("Stopped", 0.5), ("Pending", None), ("Stopped", 2)]):
        name = add_trial(kube, uid, index, phase=phase, score=score)
    original = kube.get("SweepTrial", name)
    kube.create(original | {"metadata": {"name": f"{name}-copy", "labels": original["metadata"]["labels"]}})

    def listed(*options):
        return [row.split()[:2] for row in on_cluster("trials", "sweep", *options).stdout.splitlines()[1:]]

    assert listed("--limit", 3) == [["3", "Stopped"], ["1", "Stopped"], ["0", "Failed"]]
    assert listed("--limit", 3, "--phase", "pending") == [["2", "Pending"]]


def test_the_live_table_finds_an_early_trial_that_still_runs(kube, uid):
    for index, phase in enumerate(["Succeeded", "Running", "Succeeded", "Succeeded", "Succeeded"]):
        add_trial(kube, uid, index, phase=phase)
    set_status(kube, phase="Running", trials={"total": 5, "running": 1, "succeeded": 4})

    first = next(sweepjob.get("sweep", namespace=kube.namespace).watch_latest(2))

    assert [trial.spec.index for trial in first.trials] == [1, 3, 4]


def test_watching_follows_new_changed_and_deleted_trials(kube, uid):
    changed, deleted, _ = (add_trial(kube, uid, index) for index in range(3))
    results = sweepjob.get("sweep", namespace=kube.namespace).watch()
    first = next(results)

    kube.patch("SweepTrial", changed, {"status": {"score": 0.5}}, "status")
    kube.delete("SweepTrial", deleted)
    add_trial(kube, uid, 3, score=0.7)

    eventually(lambda: [trial.status.score for trial in next(results).trials] == [0.5, None, 0.7])
    assert next(results).trials[1] is first.trials[2]


def test_watching_sits_out_a_restart_of_the_api_server(kube, uid, control_plane):
    results = sweepjob.get("sweep", namespace=kube.namespace).watch()
    next(results)
    add_trial(kube, uid, 0)

    control_plane.stop_apiserver()
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(eventually, lambda: next(results).trials)
        control_plane.start_apiserver()

    assert len(later.result()) == 1


def test_best_and_logs_outlive_the_pod(kube, uid, on_cluster):
    metrics = [{"name": "loss", "count": 1, "last": 0.2}]
    name = add_trial(kube, uid, 4, phase="Stopped", score=0.9, metrics=metrics, logTail="epoch 5\n")
    set_status(kube, bestTrial={"name": name, "phase": "Stopped", "score": 0.9, "interval": 5, "parameters": {}})

    assert json.loads(on_cluster("best", "sweep", "-o", "json").stdout)["metrics"] == {"accuracy": 0.9, "loss": 0.2}
    assert on_cluster("logs", "sweep", 4).stdout == on_cluster("logs", "sweep", "-f").stdout == "epoch 5\n"


def test_controls_edit_the_specs(kube, uid, on_cluster):
    name = add_trial(kube, uid, 0)

    for command, field, value in [
        ("suspend", "suspend", True),
        ("resume", "suspend", False),
        ("cancel", "cancel", True),
    ]:
        assert on_cluster(command, "sweep").exit_code == 0
        assert kube.get("SweepJob", "sweep")["spec"][field] is value
    on_cluster("stop", "sweep", 0)
    assert kube.get("SweepTrial", name)["spec"]["stop"]
    on_cluster("delete", "sweep")
    assert not kube.exists("SweepJob", "sweep")


@pytest.mark.parametrize(("phase", "code"), [("Succeeded", 0), ("Failed", 3), ("Cancelled", 4), ("Running", 5)])
def test_wait_tells_a_pipeline_how_it_ended(kube, uid, on_cluster, phase, code):
    set_status(kube, phase=phase)

    assert on_cluster("wait", "sweep", "--timeout", "0s").exit_code == code


def test_wait_does_not_take_the_end_before_an_edit_for_the_end(kube, uid, on_cluster):
    set_status(kube, phase="Succeeded")
    kube.patch("SweepJob", "sweep", {"spec": {"limits": {"maxTotalTrials": 9}}})

    assert on_cluster("wait", "sweep", "--timeout", "0s").exit_code == 5


def test_list_shows_local_sweeps_beside_the_clusters(kube, uid, own_folder):
    run(manifest(values=[1], name="nearby"))

    rows = cli("list", "-A").stdout.splitlines()

    assert rows[1].startswith("nearby")
    assert any(row.startswith("sweep") and row.endswith(f"namespace {kube.namespace}") for row in rows)


def test_a_name_in_both_places_needs_a_choice(kube, uid, monkeypatch):
    user = kube.as_service_account()
    kube.create(manifests.bind("edit", "cluster-admin"))
    eventually(lambda: user.can("get", "sweepjobs", names.GROUP))
    user.kubectl("config", "set-context", "--current", f"--namespace={kube.namespace}")
    monkeypatch.setenv("KUBECONFIG", str(user.kubeconfig))
    run(manifest(values=[1]))

    assert "add --local or --cluster" in cli("delete", "sweep").stderr
    assert cli("delete", "sweep", "--cluster").exit_code == 0
    assert (kube.exists("SweepJob", "sweep"), cli("wait", "sweep").exit_code) == (False, 0)


def test_errors_are_one_line_with_the_fix(kube, on_cluster, monkeypatch):
    user = kube.as_service_account()
    errors = {
        "`sweepjob list -A`": on_cluster("best", "nope"),
        "ask an administrator": on_cluster("list", "--kubeconfig", user.kubeconfig),
    }
    user.kubectl("config", "set-credentials", "test", "--token=expired")
    errors["log in again"] = on_cluster("list", "--kubeconfig", user.kubeconfig)
    # To the API server, a version that it does not serve is the same as a missing CRD.
    monkeypatch.setattr(names, "API_VERSION", f"{names.GROUP}/v0")
    errors["helm install"] = on_cluster("best", "nope")

    for fix, done in errors.items():
        assert (done.exit_code, done.stderr.count("\n"), fix in done.stderr) == (1, 1, True), done.stderr
