import pytest

import sweepjob
from sweepjob import ManifestError
from tests.support.local_sweeps import manifest, run

COUNTED = "echo $X >> $PROJECT/started; report $X"


def started(folder):
    return sorted((folder / "started").read_text().split())


def test_a_finished_sweep_runs_nothing_and_says_so(own_folder, caplog):
    first = run(manifest(COUNTED))
    again = run(manifest(COUNTED))

    assert (again.trials, started(own_folder)) == (first.trials, ["1", "2", "3"])
    assert "nothing ran" in caplog.text


def test_a_raised_limit_continues_with_the_edited_template(own_folder):
    run(manifest(COUNTED, limits={"maxTotalTrials": 2}))
    result = run(manifest("echo $X >> $PROJECT/started; report 30", limits={"maxTotalTrials": 3}))

    assert started(own_folder) == ["1", "2", "3"]
    assert [trial.status.score for trial in result.trials] == [1, 2, 30]
    assert result.sweep.status.observed_generation == result.sweep.metadata.generation == 2


def test_an_unseeded_sweep_continues_its_own_sequence():
    spec = {"searchSpace": {"x": {"type": "uniform", "min": 0, "max": 1}}, "sampling": {"algorithm": "random"}}
    run(manifest(**spec, limits={"maxTotalTrials": 2}))
    result = run(manifest(**spec, limits={"maxTotalTrials": 4}))

    spec["sampling"]["seed"] = result.sweep.status.seed
    simulated = sweepjob.simulate(manifest(**spec, limits={"maxTotalTrials": 4}), lambda _: [1])
    assert [trial.spec for trial in result.trials] == [trial.spec for trial in simulated.trials]


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        ({"sampling": {"algorithm": "grid", "seed": 5}}, "spec.sampling.seed"),
        ({"trial": {"retries": 2}}, "spec.trial.retries"),
        ({"earlyTermination": {"type": "median"}}, "spec.earlyTermination"),
    ],
)
def test_an_edit_that_a_cluster_would_refuse_is_refused_and_loses_nothing(edit, path):
    first = run(manifest(values=[1]))

    with pytest.raises(ManifestError, match=f"{path}: cannot be edited.*--restart"):
        run(manifest(**{"values": [1]} | edit))

    assert sweepjob.get("sweep").result() == first


def test_restart_starts_over_with_empty_output_folders():
    script = 'ls "$SWEEP_OUTPUT_DIR" | grep . && exit 1; touch "$SWEEP_OUTPUT_DIR/model"; report $X'
    run(manifest(script))

    assert [trial.status.score for trial in run(manifest(script, [7]), restart=True).trials] == [7]


def test_a_restart_that_cannot_run_deletes_nothing():
    first = run(manifest(values=[1]))

    with pytest.raises(ManifestError, match="missing"):
        run(manifest(warmStart={"parents": ["missing"]}), restart=True)

    assert sweepjob.get("sweep").result() == first
