from pathlib import Path

from hack.paths import ROOT
from sweepjob.process.folders import Mirror
from tests.support.local_sweeps import manifest, phases, run


def test_trials_share_their_workers_gpu_and_its_time(monkeypatch, own_folder):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    # None ends until all four run.
    script = f"cd {own_folder}; touch $X.up; until [ `ls *.up | wc -l` = 4 ]; do sleep 0.05; done; "
    gpu = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    workers = {"count": 2, "trialsEach": 2}

    result = run(manifest(script + "report $CUDA_VISIBLE_DEVICES", range(4), container=gpu, workers=workers, limits={}))

    statuses = [trial.status for trial in result.trials]
    assert sorted((status.worker, status.score) for status in statuses) == [(0, 3), (0, 3), (1, 5), (1, 5)]
    assert all(0 < status.shared_seconds < status.running_seconds for status in statuses)


def test_a_trial_reads_the_project_and_writes_to_a_folder_of_its_own(own_folder):
    (own_folder.parent / "data").mkdir()
    Path("../data/large").write_text("7")
    Path("checkpoints").mkdir()
    Path("checkpoints/last").write_text("old")
    script = '[ "`cat checkpoints/*`" = old ] && echo $X | tee checkpoints/last checkpoints/new'
    script += " && report `cat ../data/large`"

    result = run(manifest(script, workers={"count": 1, "trialsEach": 1}))

    assert (phases(result), result.best_score) == (["Succeeded"] * 3, 7)
    assert [(path.name, path.read_text()) for path in Path("checkpoints").iterdir()] == [("last", "old")]
    kept = [path for path in Path(".sweepjob/sweep/trials/0").glob("*/work/**") if not path.is_dir()]
    assert sorted(path.name for path in kept) == ["last", "new"]


def test_trials_that_rewrite_a_large_file_each_get_a_copy_of_it():
    Path("best.pt").write_bytes(bytes(2**21))
    script = "yes $X | head -c 3000000 > best.pt; sleep 0.3; report `head -1 best.pt`"

    result = run(manifest(script, [1, 2], workers={"count": 1, "trialsEach": 2}))

    assert [(trial.status.score, trial.status.failures) for trial in result.trials] == [(1, 0), (2, 0)]


def test_event_files_in_a_trials_own_folder_are_its_own_whoever_wrote_them():
    objective = {"primaryMetric": "validation/epoch_loss", "goal": "minimize"}
    metrics = {"source": "tensorboard", "path": "logs"}
    script = f"cp -r {ROOT}/tests/unit/metrics/event_files/keras logs"

    result = run(manifest(script, [1, 2], objective=objective, metrics=metrics, workers={"count": 2}))

    assert [trial.status.curve.values for trial in result.trials] == [[4, 4]] * 2


def test_large_data_is_linked_and_not_copied(own_folder, tmp_path_factory):
    Path("weights").write_bytes(bytes(2**21))
    Path("images").mkdir()
    for number in range(300):
        Path("images", str(number)).touch()

    folder = Mirror(own_folder, tmp_path_factory.mktemp("scratch") / "work", set()).folder

    assert {path.name: path.readlink() for path in folder.iterdir()} == {
        name: own_folder / name for name in ("weights", "images")
    }
