import random
from pathlib import Path

import pytest

from tests.support import manifests
from tests.support.local_sweeps import cli, run, write
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.sweeps import container, grid
from tests.support.volumes import claim  # noqa: F401
from tests.support.waiting import eventually

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
PERMISSIONS = [
    ("sweepjob.dev", "sweepjobs", "get list create patch delete"),
    ("sweepjob.dev", "sweeptrials", "get list watch create patch"),
    ("", "configmaps", "get create"),
    ("", "pods", "get list create delete"),
    ("", "pods/log", "get"),
    ("", "pods/exec", "get create"),
]
SAVES_A_MODEL = """
    import pathlib, random
    folder = pathlib.Path(os.environ["SWEEP_OUTPUT_DIR"])
    (folder / "weights").mkdir()
    (folder / "weights/model").write_bytes(random.Random(x).randbytes(3_000_000))
    (folder / "weights/model").chmod(0o600 if x == 1 else 0o644)
    (folder / "latest").symlink_to("weights/model")
    log(accuracy=x)
"""


@pytest.fixture
def sweepjob(kube):
    """The command line of a user who has only the permissions that the manual lists."""
    rules = [
        {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()}
        for group, resource, verbs in PERMISSIONS
    ]
    kube.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "user"}, "rules": rules}
    )
    kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "user"}})
    kube.create(manifests.bind("user", "user", "user", kind="Role"))
    user = kube.as_service_account("user")
    eventually(lambda: user.can("create", "pods/exec"))
    return lambda *arguments: cli("--kubeconfig", user.kubeconfig, "-n", kube.namespace, *arguments)


def test_shipped_code_runs_and_its_trials_are_followed_and_stopped(kube, sweepjob):
    Path("code").mkdir()
    Path("code/train.py").write_text(
        "import sys, time, sweepjob\n"
        "open('scratch', 'w').close()\n"
        "print('got', sys.argv[1])\n"
        "sweepjob.log(accuracy=int(sys.argv[1][-1]))\n"
        "time.sleep(300 if sys.argv[1] == '--x=1' else 0)\n"
    )
    trainer = container("train", "") | {"command": ["python", "train.py"]}
    sweep = grid([1, 2], trial={"arguments": "auto", "template": {"spec": {"containers": [trainer]}}})

    assert sweepjob("submit", write(sweep), "--code", "code").stderr == ""
    eventually(lambda: sweepjob("logs", "sweep", 0).stdout == "got --x=1\n", timeout=120, interval=0.5)
    eventually(lambda: any(trial["status"].get("score") == 1 for trial in kube.list("SweepTrial")))
    assert sweepjob("stop", "sweep", 0).exit_code == 0
    watched = sweepjob("watch", "sweep")

    assert watched.exit_code == 0
    assert "trial 0 Stopped" in watched.stdout
    assert "with accuracy 2\n  x=2\n" in watched.stdout
    eventually(lambda: sweepjob("logs", "sweep", 0, "--follow").stdout.startswith("got --x=1"))


def test_a_sweep_tried_locally_continues_here_and_its_winner_is_rerun_with_seeds(kube, sweepjob):
    Path("code").mkdir()
    Path("code/train.py").write_text(
        "import sys, sweepjob\nsweepjob.log(accuracy=sum(int(word.partition('=')[2]) for word in sys.argv[1:]))\n"
    )
    trainer = container("train", "") | {"command": ["python", "train.py"]}
    sweep = grid([1, 2], trial={"arguments": "auto", "template": {"spec": {"containers": [trainer]}}})
    run(sweep | {"spec": sweep["spec"] | {"limits": {"maxTotalTrials": 1}}}, "code")
    cli("export", "sweep", "--local", "--to", "export.json")

    assert sweepjob("import", "export.json", "--code", "code").stderr == ""
    sweepjob("submit", write(sweep))
    assert sweepjob("wait", "sweep", "--timeout", "150s").exit_code == 0

    assert [(each["status"]["score"], each["status"]["attempt"]) for each in kube.list("SweepTrial")] == [
        (1, 1),
        (2, 1),
    ]
    assert "over 2 of 2 seeds: mean 3.5" in sweepjob("rerun", "sweep", "--seeds", 2).stdout


def test_outputs_are_downloaded_through_a_pod_that_is_removed(kube, sweepjob, claim):
    as_root = {"securityContext": {"runAsUser": 0}}
    sweepjob("submit", write(grid([1, 2], SAVES_A_MODEL, trainer=as_root, trial={"outputs": {"claimName": claim}})))
    assert sweepjob("wait", "sweep", "--timeout", "150s").exit_code == 0

    owner_only = sweepjob("download", "sweep", 0, "--to", "first")
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": RESTRICTED}})
    best = sweepjob("download", "sweep", "--to", "best")
    refused = sweepjob("download", "sweep", 0, "--to", "refused")

    assert (owner_only.stderr, best.stderr) == ("", "")
    for folder, seed in [("first", 1.0), ("best", 2.0)]:
        is_intact = Path(folder, "latest").read_bytes() == random.Random(seed).randbytes(3_000_000)
        assert is_intact
    assert (refused.exit_code, list(Path("refused").iterdir())) == (1, [])
    assert [pod for pod in kube.list("Pod") if "download" in pod["metadata"]["name"]] == []
