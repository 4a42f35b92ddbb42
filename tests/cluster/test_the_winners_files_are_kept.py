from textwrap import dedent

import pytest

import sweepjob
from sweepjob.api import names
from sweepjob.api.spec import Limits
from tests.support import local_sweeps
from tests.support.clusters import LocalCluster
from tests.support.prerequisites import tool
from tests.support.sweeps import Watched, container, evict, grid
from tests.support.volumes import claim  # noqa: F401
from tests.support.waiting import eventually

IN_TMP = {"workingDir": "/tmp"}
EITHER = pytest.mark.parametrize("workers", [None, {"count": 1, "trialsEach": 2}], ids=["jobs", "workers"])
SAVES = """
    from pathlib import Path
    for name in ("outputs/model", "checkpoints/last", "scratch/junk", os.environ["SWEEP_OUTPUT_DIR"] + "/notes"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch(0o600)
        Path(name).write_text(str(x))
    log(accuracy=x)
    sys.exit(x == 9)
"""


def downloaded(kube, folder, trial=None):
    sweep = sweepjob.get("sweep", namespace=kube.namespace, kubeconfig=kube.environment["KUBECONFIG"])
    sweep.download(folder, trial)
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@EITHER
def test_the_best_trials_files_stay_on_a_claim_that_goes_with_the_sweep(kube, tmp_path, workers):
    trial = {"outputs": {"keep": 2, "paths": ["checkpoints"]}}
    limits = {"maxConcurrentTrials": 2}
    sweep = Watched(kube, grid([2, 9, 4, 3, 1], SAVES, trainer=IN_TMP, trial=trial, limits=limits, workers=workers))

    outputs = sweep.await_end()["outputs"]

    assert (outputs["trials"], outputs["size"], outputs.get("message")) == ([2, 3], "10Gi", None)
    assert downloaded(kube, tmp_path / "best") == dict.fromkeys(["outputs/model", "checkpoints/last", "notes"], "4.0")
    with pytest.raises(sweepjob.SweepError, match="only the best 2"):
        downloaded(kube, tmp_path / "pruned", 0)
    kube.delete("SweepJob", "sweep")
    eventually(lambda: not kube.list("PersistentVolumeClaim"))


def test_a_sweep_without_files_gets_no_disk(kube):
    sweep = Watched(kube, grid([1], "os.mkdir('outputs'); log(accuracy=x)", trainer=IN_TMP))

    assert "outputs" not in sweep.await_end()
    assert not kube.list("PersistentVolumeClaim")


def test_a_sweep_that_can_have_no_disk_says_so_and_runs(kube):
    quota = {"hard": {"persistentvolumeclaims": "0"}}
    kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": quota})
    eventually(lambda: kube.get("ResourceQuota", "none")["status"].get("used"))
    sweep = Watched(kube, grid([1], SAVES, trainer=IN_TMP, suspend=True))

    assert "exceeded quota" in eventually(lambda: sweep.status()["outputs"]["message"])
    sweep.edit(suspend=False)
    assert sweep.await_end()["trials"]["succeeded"] == 1
    assert "were not saved" in sweep.trial()["warnings"][0]


def test_a_quota_of_one_pod_goes_to_the_trials(kube):
    kube.create(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one"}, "spec": {"hard": {"pods": 1}}}
    )
    eventually(lambda: kube.get("ResourceQuota", "one")["status"].get("used"))
    sweep = Watched(kube, grid([1, 2], SAVES, trainer=IN_TMP, limits={"maxConcurrentTrials": 1}))

    status = sweep.await_end(timeout=240)

    assert status["trials"]["succeeded"] == 2
    assert "exceeded quota" in status["outputs"]["message"]


def test_a_stopped_trial_that_ignores_the_signal_is_killed_in_time_and_keeps_its_files(kube, tmp_path):
    script = SAVES.replace("sys.exit(x == 9)", "signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(999)")
    sweep = Watched(kube, grid([1], script, trainer=IN_TMP, pod={"terminationGracePeriodSeconds": 1}))
    sweep.await_trial(intervals=1)

    kube.patch("SweepTrial", sweep.trial_name(), {"spec": {"stop": True}})

    assert sweep.await_end(timeout=60)["outputs"]["trials"] == [0]
    assert downloaded(kube, tmp_path / "best")["outputs/model"] == "1.0"


def test_an_entrypoints_output_folder_is_kept(kube, tmp_path):
    manifest = grid([1], "open(os.environ['SWEEP_OUTPUT_DIR'] + '/model', 'w').write('whole'); log(accuracy=x)")
    trainer = manifest["spec"]["trial"]["template"]["spec"]["containers"][0]
    trainer["args"], trainer["env"] = trainer.pop("command"), [{"name": "PYTHONPATH", "value": ""}]

    Watched(kube, manifest).await_end()

    assert downloaded(kube, tmp_path / "best") == {"model": "whole"}


RESUMES = """
    from pathlib import Path
    checkpoint = Path("checkpoints/epoch")
    checkpoint.parent.mkdir(exist_ok=True)
    first = int(checkpoint.read_text()) + 1 if checkpoint.exists() else 1
    for epoch in range(first, first + 2):
        log(accuracy=epoch, step=epoch)
        checkpoint.write_text(str(epoch))
    while attempt < 3:
        time.sleep(0.1)
"""


@EITHER
def test_checkpoints_outlast_an_eviction_and_a_sudden_death_with_no_claim_of_the_users(kube, workers):
    trial = {"resumes": True, "outputs": {"paths": ["checkpoints"]}}
    sweep = Watched(kube, grid([1], RESUMES, trainer=IN_TMP, trial=trial, workers=workers))

    def training_pod():
        (pod,) = kube.list("Pod", f"{names.SWEEP_UID_LABEL}={sweep.uid},!{names.VAULT_LABEL}")
        return pod["metadata"]["name"]

    sweep.await_trial(intervals=2)
    evict(kube, training_pod())
    sweep.await_trial(intervals=4, attempt=2)
    stored = f"/sweepjob/files/sweep/{sweep.trial_name()}/checkpoints/epoch"
    vault = f"job/{names.vault_name('sweep', sweep.origin)}"
    eventually(lambda: kube.kubectl("exec", vault, "--", "cat", stored, check=False).stdout == "4")
    kube.delete("Pod", eventually(training_pod), gracePeriodSeconds=0)
    sweep.await_end()

    assert sweep.trial()["curve"]["values"] == [1, 2, 3, 4, 5, 6]


@pytest.mark.alone
def test_nothing_is_lost_if_the_operator_and_the_vault_die_while_a_trial_saves(kube, release, tmp_path):
    script = SAVES.replace("log(accuracy=x)", "log(accuracy=x)\n    while not is_signalled():\n        time.sleep(0.1)")
    sweep = Watched(kube, grid([1], script, trainer=IN_TMP))
    eventually(lambda: sweep.status()["outputs"]["usedBytes"] == 0)

    values = release.values()
    release.install(values | {"replicas": 0})
    eventually(lambda: not release.pods())
    kube.kubectl("delete", "pod", "--selector", names.VAULT_LABEL)
    sweep.signal()
    eventually(lambda: "terminated" in sweep.owned("Pod", 0)[0]["status"]["containerStatuses"][0]["state"])
    release.install(values)

    assert sweep.await_end()["trials"]["succeeded"] == 1
    assert downloaded(kube, tmp_path / "best")["outputs/model"] == "1.0"


def test_keep_prunes_the_users_claim_and_spares_what_is_not_the_sweeps(kube, claim, tmp_path):
    script = "os.makedirs('/claim/sweep/theirs', exist_ok=True); print(*sorted(os.listdir('/claim/sweep')))\n"
    trainer = IN_TMP | {"volumeMounts": [{"name": "all", "mountPath": "/claim"}]}
    volume = {"name": "all", "persistentVolumeClaim": {"claimName": claim}}
    pod = {"securityContext": {"runAsUser": 0}, "volumes": [volume]}
    trial, limits = {"outputs": {"claimName": claim, "keep": 1}}, {"maxTotalTrials": 2}
    sweep = Watched(kube, grid([2, 1, 3], script + dedent(SAVES), trainer=trainer, pod=pod, trial=trial, limits=limits))
    assert sweep.await_end()["outputs"]["trials"] == [0]

    sweep.edit(limits={"maxTotalTrials": 3})

    assert sweep.await_end()["outputs"]["trials"] == [2]
    assert sweep.trial(2)["logTail"].split()[1:] == [sweep.trial_name(0), sweep.trial_name(2), "theirs"]
    assert downloaded(kube, tmp_path / "best") == dict.fromkeys(["outputs/model", "notes"], "3.0")


@pytest.fixture
def bucket(kube, cluster):
    """The variables that lead to an S3 server in the test's namespace, which checks signatures."""
    if not isinstance(cluster, LocalCluster):
        pytest.skip("the server's program is mounted from this machine, which a kind node cannot see")
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}
    options = "-dir=/tmp -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false -volume.max=100 -s3"
    quick = "-master.raftHashicorp -master.electionTimeout=1s -master.volumeSizeLimitMB=100"
    server = container(
        "s3",
        "",
        command=["/weed", "server", *options.split(), *quick.split()],
        env=[{"name": name, "value": value} for name, value in keys.items()],
        volumeMounts=[{"name": "program", "mountPath": "/weed"}],
    )
    spec = {"containers": [server], "volumes": [{"name": "program", "hostPath": {"path": str(tool("weed"))}}]}
    kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "s3"}, "spec": spec})
    address = eventually(lambda: kube.get("Pod", "s3")["status"]["podIP"])
    eventually(lambda: "S3 API Server" in kube.logs("s3"), timeout=90)
    return keys | {"AWS_ENDPOINT_URL": f"http://{address}:8333"}


def test_a_bucket_is_reached_with_the_trials_own_secret(kube, bucket, tmp_path):
    kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": bucket})
    trainer = IN_TMP | {"envFrom": [{"secretRef": {"name": "keys"}}]}
    trial = {"outputs": {"uri": "s3://models/sweeps/", "keep": 1}}

    outputs = Watched(kube, grid([1, 2], SAVES, trainer=trainer, trial=trial)).await_end()["outputs"]

    assert outputs == {"trials": [1], "usedBytes": 6}
    assert downloaded(kube, tmp_path / "best") == dict.fromkeys(["outputs/model", "notes"], "2.0")
    assert not kube.list("PersistentVolumeClaim")


def test_files_move_from_a_laptop_to_a_cluster_and_back(kube, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    cluster = {"kubeconfig": kube.environment["KUBECONFIG"]}
    sweep = grid([2, 1], SAVES, trainer=IN_TMP, limits={"maxTotalTrials": 1})
    local_sweeps.run(sweep)
    local = sweepjob.get("sweep", local=True)
    local._store.edit(lambda job: job.model_copy(update={"spec": job.spec.model_copy(update={"limits": Limits()})}))
    sweepjob.export_sweep(local, "there.json", files="all")
    written = local_sweeps.downloaded(local=True)

    moved = sweepjob.import_sweep("there.json", namespace=kube.namespace, **cluster)
    moved.wait(timeout=200)
    sweepjob.export_sweep(moved, "back.json", files="all")
    sweepjob.import_sweep("back.json", name="back", local=True)

    assert local_sweeps.downloaded(0, "back", local=True) == written != {}
    assert local_sweeps.downloaded(1, "back", local=True) == dict.fromkeys(["outputs/model", "notes"], "1.0")
