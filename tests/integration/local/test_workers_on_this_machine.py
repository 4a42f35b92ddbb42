from pathlib import Path

from sweepjob.process.folders import mirror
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
    script = '[ "`cat checkpoints/*`" = old ] && echo $X | tee checkpoints/last checkpoints/new && report `cat ../data/large`'

    result = run(manifest(script, workers={"count": 1, "trialsEach": 1}))

    assert (phases(result), result.best_score) == (["Succeeded"] * 3, 7)
    assert [(path.name, path.read_text()) for path in Path("checkpoints").iterdir()] == [("last", "old")]


def test_large_data_is_linked_and_not_copied(own_folder, tmp_path_factory):
    Path("weights").write_bytes(bytes(2**20))
    Path("images").mkdir()
    for number in range(300):
        Path("images", str(number)).touch()

    folder = mirror(own_folder, tmp_path_factory.mktemp("scratch") / "work")

    assert {path.name: path.readlink() for path in folder.iterdir()} == {
        name: own_folder / name for name in ("weights", "images")
    }
