import json
import sys

import pytest

import sweepjob
from hack.paths import ROOT
from sweepjob.manifest.documents import dump_yaml
from tests.support.clusters import DIGITS_IMAGE
from tests.support.local_sweeps import cli
from tests.support.manifests import load_objects
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

EPOCHS = 80
OWNED_KINDS = ("SweepTrial", "Job", "Pod", "Service", "RoleBinding", "ConfigMap", "PersistentVolumeClaim", "SweepLog")


def objects(kube):
    found = {(kind, each["metadata"]["name"]) for kind in OWNED_KINDS for each in kube.list(kind)}
    return found - {("ConfigMap", "kube-root-ca.crt")}


@pytest.mark.alone
@pytest.mark.parametrize("channel", ["http", "annotation"])
def test_from_kubectl_apply_to_the_best_trial(kube, channel):
    (manifest,) = load_objects(ROOT / "examples" / "digits" / "sweep.yaml")
    spec = manifest["spec"]
    spec["metrics"], spec["limits"]["maxConcurrentTrials"] = {"channel": channel}, 4
    (trainer,) = spec["trial"]["template"]["spec"]["containers"]
    trainer |= {"image": DIGITS_IMAGE, "imagePullPolicy": "Never", "resources": {"limits": {"nvidia.com/gpu": 1}}}

    kube.kubectl("apply", "--filename", "-", input=dump_yaml(manifest))
    kube.kubectl("wait", "sweepjob/digits", "--for=condition=Complete", "--timeout=280s")

    best = kube.get("SweepJob", "digits")["status"]["bestTrial"]
    kept = kube.get("SweepJob", "digits")["status"]["outputs"].get("trials", [])
    trials = [trial["status"] for trial in kube.list("SweepTrial", "sweepjob.dev/sweep=digits")]
    losers = [trial for trial in trials if trial["phase"] == "Stopped"]
    assert (best["phase"], best["score"] > 0.95) == ("Succeeded", True)
    assert best["score"] == max(trial["score"] for trial in trials)
    assert {trial["phase"] for trial in trials} == {"Succeeded", "Stopped"}
    assert all(trial["intervals"] == EPOCHS for trial in trials if trial["phase"] == "Succeeded")
    assert sum(trial["intervals"] < EPOCHS / 2 for trial in losers) >= 3
    assert all("accuracy=" in trial["logTail"] and "warnings" not in trial for trial in trials)
    assert kube.list("Pod", "sweepjob.dev/trial") == []
    assert len(kept) == (3 if channel == "http" else 0)

    sweeps, table = (kube.kubectl("get", kind).stdout for kind in ("sweepjobs", "sweeptrials"))
    print(sweeps, table, sep="\n")
    assert all(words in sweeps for words in ("Succeeded", "10/10", best["name"]))
    assert all(words in table for words in ("Stopped", "EarlyTerminated", "learning_rate="))

    kube.kubectl("delete", "sweepjob", "digits")
    eventually(lambda: not objects(kube))


def test_deleting_a_running_sweep_leaves_nothing_behind(kube):
    sweep = Watched(kube, grid(script="log(accuracy=x); time.sleep(600)", metrics={"channel": "annotation"}))
    sweep.await_trial(intervals=1)
    kube.delete("SweepJob", sweep.name)
    eventually(lambda: not objects(kube))


@pytest.mark.parametrize("algorithm", ["random", "sobol", "grid"])
def test_a_seed_gives_the_same_parameters_in_all_three_runners(kube, algorithm, tmp_path):
    rate = (
        {"type": "choice", "values": [1.0, 0.5]}
        if algorithm == "grid"
        else {"type": "loguniform", "min": 1e-5, "max": 1}
    )
    space = {
        "x": {"type": "steps", "min": 0, "max": 1, "step": 0.1},
        "optimizer": {"type": "choice", "values": [{"name": "adam", "rate": rate}, {"name": "sgd", "decay": None}]},
    }
    script = "log(accuracy=x); print(os.environ['SWEEP_PARAMETERS'])"
    manifest = grid(
        script=script, searchSpace=space, sampling={"algorithm": algorithm, "seed": 7}, limits={"maxTotalTrials": 3}
    )
    kube.kubectl("apply", "--filename", "-", input=dump_yaml(manifest))
    simulated = sweepjob.simulate(manifest, lambda _: [1])
    manifest["spec"]["trial"]["template"]["spec"]["containers"][0]["command"][0] = sys.executable
    (tmp_path / "sweep.yaml").write_text(dump_yaml(manifest))
    local = json.loads(cli("run", tmp_path / "sweep.yaml", "--output", "json").stdout)["trials"]
    kube.kubectl("wait", "sweepjob/sweep", "--for=condition=Complete", "--timeout=120s")
    on_cluster = sorted(kube.list("SweepTrial"), key=lambda trial: trial["spec"]["index"])

    expected = [trial.spec.parameters for trial in simulated.trials]
    for trials in (local, on_cluster):
        assert [trial["spec"]["parameters"] for trial in trials] == expected
        assert [trial["status"]["logTail"].strip() for trial in trials] == [
            json.dumps(each, sort_keys=True) for each in expected
        ]
