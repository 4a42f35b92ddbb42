import textwrap

import pytest

import sweepjob
from sweepjob.api import names
from tests.support import wandb_files
from tests.support.sweeps import Watched, evict, grid
from tests.support.waiting import eventually

ONE, TWO_AT_ONCE = {"count": 1, "trialsEach": 1}, {"count": 1, "trialsEach": 2}
NO_CHARGE = {"maxFailedTrials": 0}
WAITS = """
    log(accuracy=x)
    print("attempt", attempt, "of", x)
    while attempt == 1 and not is_signalled():
        time.sleep(0.1)
"""


def workers_of(sweep):
    pods = sweep.kube.list("Pod", f"{names.SWEEP_UID_LABEL}={sweep.uid},{names.WORKER_LABEL}")
    return [pod["metadata"]["name"] for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def signal(sweep):
    for pod in workers_of(sweep):
        sweep.kube.kubectl("exec", pod, "--", "touch", "/dev/shm/signal", check=False)


def summary(sweep, *fields):
    return [tuple(trial["status"].get(field) for field in fields) for trial in sweep.trials()]


def test_one_restricted_pod_runs_forked_trials_that_inherit_nothing(kube):
    script = """
        import os, socket, sys, sweepjob
        was_loaded = "scipy.linalg" in sys.modules
        import scipy.linalg
        assert open("settings.txt").read() == "as shipped" and not os.path.exists("checkpoint")
        open("settings.txt", "w").write("changed"), open("checkpoint", "w").close()
        assert os.environ["RATE"] == f"{os.environ['POD']}-{sys.argv[1].removeprefix('--x=')}"
        print(socket.gethostname(), was_loaded)
        sweepjob.log(accuracy=float(os.environ["SWEEP_PARAM_X"]))
    """
    files = {"train.py": textwrap.dedent(script), "settings.txt": "as shipped"}
    kube.patch(
        "Namespace", kube.namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    trainer = {
        "command": ["python", "train.py"],
        "workingDir": "/project",
        "volumeMounts": [{"name": "code", "mountPath": f"/project/{name}", "subPath": name} for name in files],
        "env": [
            {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "RATE", "value": "$(POD)-${{parameters.x}}"},
        ],
        "securityContext": {
            "runAsNonRoot": True,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "data": files})
    pod = {"volumes": [{"name": "code", "configMap": {"name": "code"}}]}
    sweep = Watched(kube, grid([1, 2, 3], trainer=trainer, pod=pod, trial={"arguments": "flags"}, workers=ONE))

    status = sweep.await_end()

    assert summary(sweep, "phase", "score", "worker") == [("Succeeded", x, 0) for x in (1, 2, 3)]
    hosts, were_loaded = zip(*(tail.split() for (tail,) in summary(sweep, "logTail")), strict=True)
    assert (len(set(hosts)), were_loaded) == (1, ("False", "True", "True"))
    assert status["preloading"] == "Trials start with scipy imported."
    assert sweep.owned("Pod") == sweep.owned("Job") == []


CALLS_MLFLOW = """
    import json, urllib.request
    def call(path, **body):
        url = f"{os.environ['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/runs/{path}"
        return json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
    call("log-metric", run_id=call("create")["run"]["info"]["run_id"], key="accuracy", value=x, timestamp=1, step=0)
"""


@pytest.mark.parametrize(
    ("metrics", "script"),
    [
        ({"source": "mlflow"}, CALLS_MLFLOW),
        ({"source": "stdout", "patterns": [r"got (?P<accuracy>\S+)"]}, "print('got', x)"),
        ({"source": "wandb"}, wandb_files.script({"accuracy": 2})),
    ],
    ids=["mlflow", "patterns", "wandb"],
)
def test_the_workers_own_python_has_all_that_the_sources_need(kube, metrics, script):
    sweep = Watched(kube, grid([2], script, metrics=metrics, workers=TWO_AT_ONCE))
    sweep.await_end()

    assert summary(sweep, "score") == [(2,)]


def test_an_image_with_nothing_in_it_can_be_a_worker(kube, pytestconfig):
    if pytestconfig.getoption("kind"):
        pytest.skip("only the project's own cluster has this image")
    trainer = {"image": "local/pause:1", "command": ["/catatonit", "--version"]}
    sweep = Watched(kube, grid(trainer=trainer, workers=ONE))

    assert "catatonit" in sweep.await_trial(reason="MetricNotReported", exitCode=0)["logTail"]


def test_a_loser_is_stopped_with_all_its_processes_while_its_neighbour_goes_on(kube):
    script = """
        import subprocess
        if x == 1:
            subprocess.Popen(["sleep", "600"], start_new_session=True)
        for epoch in range(3):
            print(f"accuracy={x}")
        while not is_signalled():
            time.sleep(0.1)
    """
    policy = {"type": "bandit", "slackAmount": 0.5}
    sweep = Watched(
        kube, grid([2, 1], script, workers=TWO_AT_ONCE, earlyTermination=policy, metrics={"source": "stdout"})
    )
    eventually(lambda: "accuracy=1" in sweep.await_trial(1, reason="EarlyTerminated")["logTail"])

    (pod,) = workers_of(sweep)
    assert "sleep\n" not in kube.kubectl("exec", pod, "--", "sh", "-c", "cat /proc/*/comm").stdout
    sweep.await_trial(0, phase="Running")
    handle = sweepjob.get(sweep.name, namespace=kube.namespace, kubeconfig=kube.environment["KUBECONFIG"])
    assert b"".join(handle.logs(0)) == b"accuracy=2.0\n" * 3
    signal(sweep)
    assert sweep.await_end()["bestTrial"]["name"] == sweep.trial_name(0)


def test_running_out_of_memory_is_charged_to_the_culprit_alone(kube):
    script = """
        log(accuracy=x)
        time.sleep(1)
        if x == 2:
            hoard = b"x" * 2**30
        time.sleep(3 if attempt == 1 else 0)
    """
    sweep = Watched(
        kube, grid([1, 2], script, trainer={"resources": {"limits": {"memory": "200Mi"}}}, workers=TWO_AT_ONCE)
    )
    sweep.await_end()

    assert summary(sweep, "phase", "failures") == [("Succeeded", 0), ("Failed", 1)]
    assert (sweep.trial(1)["attempt"], sweep.trial(1)["exitCode"]) == (2, 137)


def test_a_trial_that_takes_its_worker_down_costs_its_neighbour_nothing(kube):
    script = """
        log(accuracy=x)
        time.sleep(1)
        if x == 2:
            import resource
            resource.prlimit(1, resource.RLIMIT_CPU, (0, 0))
        time.sleep(60 if x == 2 or attempt == 1 else 0)
    """
    sweep = Watched(kube, grid([1, 2], script, workers=TWO_AT_ONCE))
    sweep.await_end()

    assert summary(sweep, "phase", "failures", "reason") == [("Succeeded", 0, None), ("Failed", 1, "WorkerCrashed")]


@pytest.mark.parametrize("end", [evict, lambda kube, pod: kube.delete("Pod", pod, gracePeriodSeconds=0)])
def test_the_trials_of_a_worker_that_is_taken_away_run_again_at_no_charge(kube, end):
    sweep = Watched(kube, grid([1, 2], WAITS, workers=TWO_AT_ONCE, limits=NO_CHARGE))
    eventually(lambda: summary(sweep, "intervals") == [(1,), (1,)])

    end(kube, *workers_of(sweep))
    sweep.await_end()

    assert summary(sweep, "phase", "attempt", "failures") == [("Succeeded", 2, 0)] * 2


def test_a_queue_can_suspend_and_resume_a_worker(kube):
    sweep = Watched(kube, grid([1], WAITS, workers=ONE, limits=NO_CHARGE))
    sweep.await_trial(intervals=1)
    (job,) = sweep.owned("Job")

    kube.patch("Job", job["metadata"]["name"], {"spec": {"suspend": True}})
    sweep.await_trial(phase="Pending", reason="Queued")
    assert [each["metadata"]["uid"] for each in sweep.owned("Job")] == [job["metadata"]["uid"]]
    kube.patch("Job", job["metadata"]["name"], {"spec": {"suspend": False}})
    sweep.await_end()


def test_workers_follow_the_count_and_go_while_the_sweep_is_suspended(kube):
    sweep = Watched(kube, grid([1, 2, 3], WAITS, workers=ONE))
    sweep.await_trial(0, intervals=1)
    sweep.edit(workers={"count": 2})
    sweep.await_trial(1, intervals=1, worker=1)

    sweep.edit(suspend=True, workers={"count": 1})
    eventually(lambda: sweep.status()["phase"] == "Suspended")
    signal(sweep)
    eventually(lambda: not sweep.owned("Pod"))
    assert summary(sweep, "phase", "attempt") == [("Succeeded", 1)] * 2

    sweep.edit(suspend=False)
    sweep.await_trial(2, intervals=1, worker=0)


def test_a_worker_that_cannot_start_says_why_and_an_edit_mends_it(kube):
    manifest = grid(trainer={"image": "localhost/no-such-image:1"}, workers=ONE)
    sweep = Watched(kube, manifest)
    sweep.await_stall("ErrImageNeverPull", "no-such-image")

    sweep.edit(trial=grid()["spec"]["trial"])
    sweep.await_end()
