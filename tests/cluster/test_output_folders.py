import pytest

from tests.support.sweeps import Watched, grid
from tests.support.volumes import claim  # noqa: F401
from tests.support.waiting import eventually

# The claim's folder belongs to root.
AS_ROOT = {"securityContext": {"runAsUser": 0}}
CONTINUES = """
    from pathlib import Path
    old = os.environ.get("SWEEP_RESUME_FROM")
    assert not old or sys.argv[-1] == f"--resume-from={old}"
    weights = float(Path(old, "weights").read_text()) + 0.5 if old else x
    Path(os.environ["SWEEP_OUTPUT_DIR"], "weights").write_text(str(weights))
    log(accuracy=weights)
"""


@pytest.mark.parametrize("workers", [None, {"count": 1}], ids=["jobs", "workers"])
def test_a_warm_start_resumes_a_trial_from_its_parents_folder(kube, claim, workers):
    trial = {"outputs": {"claimName": claim}, "arguments": "flags"}
    parent = Watched(kube, grid([1, 2], CONTINUES, name="parent", workers=workers, trial=trial, pod=AS_ROOT))
    best = parent.await_end()["bestTrial"]
    assert best["outputs"] == f"parent/{best['name']}"

    warm_start = {"parents": ["parent"], "resumeTrials": [best["name"]]}
    manifest = grid(
        [1, 2],
        CONTINUES,
        name="child",
        workers=workers,
        trial=trial,
        pod=AS_ROOT,
        sampling={"algorithm": "grid"},
        warmStart=warm_start,
    )
    child = Watched(kube, manifest)
    assert child.await_end()["progress"] == "1/1"
    assert child.trial()["curve"]["values"] == [2, 2.5]


PAUSES = """
    from pathlib import Path
    checkpoint = Path(os.environ["SWEEP_OUTPUT_DIR"], "epoch")
    first = int(checkpoint.read_text()) + 1 if checkpoint.exists() else 1

    def save(*_):
        time.sleep(1)
        checkpoint.write_text(str(epoch))
        sys.exit(0)

    signal.signal(signal.SIGTERM, save)
    for epoch in range(first, 5 if attempt == 1 else 9):
        log(accuracy=x + epoch / 100, step=epoch)
    print("began at", first)
    if attempt == 1:
        while not is_signalled():
            time.sleep(0.1)
        sys.exit(1)
"""


@pytest.mark.parametrize("workers", [None, {"count": 1, "trialsEach": 2}], ids=["jobs", "workers"])
def test_a_paused_trial_loses_its_pod_and_later_continues_from_its_checkpoint(kube, claim, workers):
    trial = {"outputs": {"claimName": claim}, "resumes": True}
    sweep = Watched(
        kube, grid([2, 1], PAUSES, trial=trial, pod=AS_ROOT, earlyTermination={"type": "adaptive"}, workers=workers)
    )
    sweep.await_trial(1, phase="Paused")
    eventually(lambda: not sweep.owned("Pod", 1))
    # With the leader's crash, the paused trial is the best one left.
    sweep.signal(None if workers else 0)
    sweep.await_end()
    resumed = sweep.await_trial(1, phase="Succeeded", attempt=2, logTail="began at 5\n")
    assert resumed["curve"]["values"] == [1 + epoch / 100 for epoch in range(1, 9)]
