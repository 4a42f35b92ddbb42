from hack.paths import ROOT
from tests.support.local_sweeps import manifest, run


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


def test_event_files_in_a_trials_own_folder_are_its_own_whoever_wrote_them():
    objective = {"primaryMetric": "validation/epoch_loss", "goal": "minimize"}
    metrics = {"source": "tensorboard", "path": "logs"}
    script = f"cp -r {ROOT}/tests/unit/metrics/event_files/keras logs"

    result = run(manifest(script, [1, 2], objective=objective, metrics=metrics, workers={"count": 2}))

    assert [trial.status.curve.values for trial in result.trials] == [[4, 4]] * 2
