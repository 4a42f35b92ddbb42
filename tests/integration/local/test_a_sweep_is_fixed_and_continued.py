import json
from pathlib import Path

import pytest

import sweepjob
from sweepjob.errors import SweepError
from tests.support.local_sweeps import cli, manifest, phases, run, running, write
from tests.support.waiting import eventually

SCRIPT = ". ./train.sh"


def versions():
    return [trial.status.code_version for trial in sweepjob.get("sweep").result().trials]


def test_failed_trials_run_again_with_the_corrected_script_and_none_of_their_files():
    Path("train.sh").write_text('touch "$SWEEP_OUTPUT_DIR/stale"; [ $X = 1 ] || exit 7; report $X')
    assert "`sweepjob retry sweep` runs the failed" in cli("run", write(manifest(SCRIPT))).output
    Path("train.sh").write_text('[ ! -e "$SWEEP_OUTPUT_DIR/stale" ] || exit 8; report $X')

    retried = cli("retry", "sweep", "--failed")

    assert retried.exit_code == 0
    assert "sweep retries 2 trials: 1, 2" in retried.output
    old, new, same = versions()
    assert old != new == same
    assert f"the code has changed, in 'train.sh'. Trials from now on are marked {new}" in retried.output
    assert f"the trials ran different code: 1 ran {old}, 2 ran {new}" in retried.output
    assert cli("trials", "sweep").output.splitlines()[1].split()[-2] == new
    assert json.loads(cli("best", "sweep", "-o", "json").stdout)["codeVersion"] == new
    assert list(Path(".sweepjob/sweep/trials/1/attempt-1").rglob("stale"))
    assert "has no failed trials" in cli("retry", "sweep").output

    cli("retry", "sweep", 0)
    assert "CODE" not in cli("trials", "sweep").output


def test_a_running_sweep_takes_a_stopped_trial_up_again(tmp_path):
    script = f"[ $SWEEP_ATTEMPT = 2 ] || until [ -e {tmp_path}/release ]; do sleep 0.05; done; report $X"
    with running(manifest(script, values=(1, 2))) as process:
        sweep = eventually(lambda: Path(".sweepjob/sweep/sweep.db").exists() and sweepjob.get("sweep"))
        eventually(lambda: sweep.status().trials.running == 2)
        with pytest.raises(SweepError, match="trial 0 is Running: wait for it, or `sweepjob stop sweep 0` first"):
            sweep.retry(0)
        sweep.stop(0)
        eventually(lambda: sweep.status().trials.stopped)

        assert sweep.retry(0) == [0]

        eventually(lambda: sweep.status().trials.succeeded)
        (tmp_path / "release").touch()
        assert process.wait(30) == 0
    assert phases(sweep.result()) == ["Succeeded"] * 2


def test_a_second_run_gives_the_first_more_workers_and_a_wider_space(tmp_path):
    script = f"touch {tmp_path}/began-$X; until [ -e {tmp_path}/began-3 ]; do sleep 0.05; done; report $X"
    with running(manifest(script, (1, 2), limits={}, workers={"count": 1, "trialsEach": 1})) as process:
        eventually((tmp_path / "began-1").exists)

        result = run(manifest(script, (1, 2, 3), limits={}, workers={"count": 3, "trialsEach": 1}))

        assert process.wait(30) == 0
    assert [(trial.status.worker, trial.status.attempt) for trial in result.trials] == [(0, 1), (1, 1), (2, 1)]


def test_a_surplus_worker_ends_its_trial_and_gets_no_more(tmp_path):
    script = f"until [ -e {tmp_path}/release ]; do sleep 0.05; done; report $X"

    def with_workers(count):
        return manifest(script, (1, 2, 3, 4), limits={}, workers={"count": count, "trialsEach": 1})

    def release_once_it_is_known(result):
        if result.sweep.status.workers.ready == 1:
            (tmp_path / "release").touch()

    with running(with_workers(2)):
        eventually(lambda: Path(".sweepjob/sweep/trials/1").exists())
        result = run(with_workers(1), show=release_once_it_is_known)

    assert [(trial.status.worker, trial.status.score) for trial in result.trials] == [(0, 1), (1, 2), (0, 3), (0, 4)]


def test_a_request_from_python_is_kept_for_the_next_run():
    sweep = manifest("[ $SWEEP_ATTEMPT = 2 ] && report $X", values=[1])
    run(sweep)

    sweepjob.get("sweep").retry()

    assert phases(sweepjob.get("sweep").result()) == ["Pending"]
    assert run(sweep).best_score == 1
    assert run(sweep).trials[0].status.attempt == 2


def test_an_edit_between_two_trials_is_noticed_and_what_trials_write_is_not():
    Path("data").mkdir()
    for name in ("data/train.csv", "results.yaml", "results.json"):
        Path(name).touch()
    writes = "data/train.csv results.yaml results.json generated.py copy-$X.py outputs/config.yaml"
    script = f"cd {Path.cwd()}; mkdir -p outputs; for name in {writes}; do echo $X >> $name; done; report $X\n"
    Path("train.sh").write_text(script + "[ $X != 4 ] || echo 'rate: 2' > conf/model.yaml\n")
    Path("conf").mkdir()
    Path("conf/model.yaml").write_text("rate: 1")

    for total in (2, 6):
        limits = {"maxTotalTrials": total, "maxConcurrentTrials": 1}
        cli("run", write(manifest(SCRIPT, values=range(1, 7), limits=limits), "sweep.yaml"))

    assert versions() == [versions()[0]] * 4 + [versions()[5]] * 2
    assert versions()[0] != versions()[5]


def test_a_wider_grid_goes_on_and_can_be_moved():
    run(manifest(values=(1, 2)))

    result = run(manifest(values=(2, 3)))

    assert [trial.spec.parameters["x"] for trial in result.trials] == [1, 2, 3]
    assert "its x lies outside the search space" in cli("retry", "sweep", 0).output
    sweepjob.export_sweep(sweepjob.get("sweep"), "export.json")
    assert sweepjob.import_sweep("export.json", name="copy", local=True).result().best_score == 3


def test_what_cannot_be_right_is_refused_and_changes_nothing():
    run(manifest(values=[1]))
    unrelated = manifest(searchSpace={"y": {"type": "choice", "values": [1]}}, sampling={"algorithm": "grid"})
    unrelated["spec"]["trial"]["template"]["spec"]["containers"][0]["command"] = ["true"]
    Path("elsewhere").mkdir()

    assert "none of the stored sweep's parameters is left" in cli("run", write(unrelated)).output
    assert "--code is for a cluster" in cli("retry", "sweep", 0, "--code", "elsewhere").output
    assert "has no trial 5" in cli("retry", "sweep", 0, 5).output
    assert sweepjob.get("sweep").sweep().metadata.generation == 1
