from tests.support.volumes import claim  # noqa: F401

from tests.support.sweeps import Watched, grid

CONTINUES = """
    from pathlib import Path
    old = os.environ.get("SWEEP_RESUME_FROM")
    assert not old or sys.argv[-1] == f"--resume-from={old}"
    weights = float(Path(old, "weights").read_text()) + 0.5 if old else x
    Path(os.environ["SWEEP_OUTPUT_DIR"], "weights").write_text(str(weights))
    log(accuracy=weights)
"""


def test_a_warm_start_resumes_a_trial_from_its_parents_folder(kube, claim):  # noqa: F811
    trial = {"outputs": {"claimName": claim}, "arguments": "flags"}
    parent = Watched(kube, grid([1, 2], CONTINUES, name="parent", trial=trial))
    best = parent.await_end()["bestTrial"]
    assert best["outputs"] == f"parent/{best['name']}"

    warm_start = {"parents": ["parent"], "resumeTrials": [best["name"]]}
    manifest = grid([1, 2], CONTINUES, name="child", trial=trial, sampling={"algorithm": "grid"}, warmStart=warm_start)
    child = Watched(kube, manifest)
    assert child.await_end()["progress"] == "1/1"
    assert child.trial()["curve"]["values"] == [2, 2.5]
