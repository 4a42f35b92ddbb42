"""On the oldest Python that a trainer may have, with no package installed."""

import json
import os
import shutil
import sys

import pytest

from sweepjob.trainer_path import FOLDER
from tests.support import local_sweeps
from tests.support.prerequisites import run
from tests.support.trainers import oldest_python  # noqa: F401

LOGS = "import sweepjob; sweepjob.log({'val': {'loss': 2}}, accuracy=1, step=3)"
LOGGED = {"val/loss": 2, "accuracy": 1, "step": 3}


def reports(folder, python, script=LOGS, **variables):
    file = folder / "metrics"
    file.touch()
    run(python, "-B", "-c", script, cwd=folder, env={"SWEEP_METRICS_FILE": str(file), **variables})
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_everything_on_the_trainers_path_compiles(oldest_python, tmp_path):
    run(oldest_python, "-X", f"pycache_prefix={tmp_path}", "-m", "compileall", "-q", FOLDER)


def test_a_local_trial_is_given_it_after_its_own_path(oldest_python, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/model.py").write_text("QUALITY = 0.75")
    script = """if True:
        import model, os, sweepjob
        assert os.environ["PYTHONPATH"].startswith("library:")
        sweepjob.log(accuracy=model.QUALITY)
    """
    trainer = {"command": [oldest_python, "-B", "-c", script], "env": [{"name": "PYTHONPATH", "value": "library"}]}
    [trial] = local_sweeps.run(local_sweeps.manifest(values=[1], container=trainer), tmp_path).trials
    assert trial.status.score == 0.75, trial.status.log_tail


def test_one_copied_file_is_enough(oldest_python, tmp_path):
    shutil.copy(FOLDER / "sweepjob_log.py", tmp_path / "sweepjob.py")
    assert reports(tmp_path, oldest_python) == [LOGGED]


def test_the_rest_of_the_package_is_said_to_be_missing(oldest_python):
    failed = run(oldest_python, "-B", "-c", "import sweepjob; sweepjob.Sweep", env={"PYTHONPATH": FOLDER}, check=False)
    assert "a trial is given only sweepjob.log" in failed.stderr


def test_an_installed_package_is_not_hidden(tmp_path):
    script = f"from sweepjob import Sweep; import sweepjob.api.spec; {LOGS}"
    assert reports(tmp_path, sys.executable, script, PYTHONPATH=str(FOLDER)) == [LOGGED]


def test_a_mere_folder_of_that_name_does_not_hide_it(oldest_python, tmp_path):
    (tmp_path / "later/sweepjob").mkdir(parents=True)
    assert reports(tmp_path, oldest_python, PYTHONPATH=f"{FOLDER}{os.pathsep}later") == [LOGGED]


@pytest.mark.parametrize(
    ("variables", "counts"),
    [
        ({"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "4"}, True),
        ({"RANK": "2", "LOCAL_RANK": "0", "WORLD_SIZE": "4"}, False),
        ({"LOCAL_RANK": "-1"}, True),
        ({"RANK": "16"}, True),
        ({"SLURM_PROCID": "1"}, False),
        ({"OMPI_COMM_WORLD_RANK": "3"}, False),
        ({"SLURM_PROCID": "1", "TORCHELASTIC_RUN_ID": "run", "RANK": "0", "WORLD_SIZE": "2"}, True),
    ],
)
def test_only_rank_0_counts(oldest_python, tmp_path, variables, counts):
    assert reports(tmp_path, oldest_python, PYTHONPATH=str(FOLDER), **variables) == ([LOGGED] if counts else [])


def test_a_sweep_that_is_itself_a_later_task_of_srun_still_hears_its_trials(oldest_python, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "3")
    sweep = local_sweeps.manifest(values=[1], container={"command": [oldest_python, "-B", "-c", LOGS]})
    assert local_sweeps.run(sweep, tmp_path).trials[0].status.score == 1
