import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sweepjob import Sweep
from tests.support.local_sweeps import cli, phases

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(autouse=True)
def _copy_of_the_examples(own_folder):
    shutil.copytree(EXAMPLES, own_folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".sweepjob"))


def run_briefly(path, trials, *arguments, **overrides):
    """One trial at a time, so that what is stopped does not depend on timing."""
    sweep = Sweep.load(path)
    spec = sweep.manifest["spec"]
    spec |= overrides
    spec["limits"] = {"maxTotalTrials": trials, "maxConcurrentTrials": 1}
    spec["trial"]["template"]["spec"]["containers"][0]["command"][:] = [sys.executable, "train.py", *arguments]
    return sweep.run(quiet=True)


@pytest.mark.parametrize("path", sorted(str(path.relative_to(EXAMPLES)) for path in EXAMPLES.glob("*/*.yaml")))
def test_every_manifest_is_valid(path):
    assert cli("validate", path).exit_code == 0


def test_digits_stops_a_loser_and_saves_the_best_model():
    good, bad = ({"learning_rate": rate, "hidden_units": 64, "batch_size": 32} for rate in (0.05, 1e-4))
    result = run_briefly("digits/sweep.yaml", 2, sampling={"initialParameters": [good, bad]})

    assert phases(result) == ["Succeeded", "Stopped"]
    assert result.best_score > 0.9
    assert Path(result.best_trial.status.outputs, "model.pickle").exists()


def test_the_gpu_pool_manifest_fits_the_script():
    assert phases(run_briefly("digits/gpu-pool.yaml", 1, "--epochs=1")) == ["Succeeded"]


def test_stdout_reads_every_printed_error():
    [trial] = run_briefly("stdout/sweep.yaml", 1).trials

    assert trial.status.intervals == 20
    assert 40 < trial.status.score < 80


def test_mlflow_autolog_gives_the_metric_and_the_model():
    [trial] = run_briefly("mlflow/sweep.yaml", 1).trials

    assert (trial.status.phase, trial.status.message) == ("Succeeded", None)
    assert list(Path(trial.status.outputs).rglob("MLmodel"))


def test_the_conditional_space_trains_both_models():
    result = run_briefly("conditional/sweep.yaml", 2)

    assert {trial.spec.parameters["model"]["name"] for trial in result.trials} == {"svm", "forest"}
    assert phases(result) == ["Succeeded"] * 2


def test_the_python_example_prints_its_trials():
    printed = subprocess.check_output([sys.executable, "python/tune.py", "1"], text=True)

    assert "'accuracy': 0." in printed
    assert "Succeeded" in printed
