import pytest

import sweepjob
from sweepjob.api import names
from tests.support.sweeps import Watched, evict, grid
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
