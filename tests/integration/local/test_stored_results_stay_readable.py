import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sweepjob
from sweepjob import SweepError
from sweepjob.local.store import FORMAT
from tests.support.local_sweeps import manifest, phases, run

DATABASE = Path(".sweepjob/sweep/sweep.db")


def execute(script):
    DATABASE.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript(script)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_and_continues(version):
    """Each file is a dump of what its release stored. Never edit one: add the next."""
    execute(Path(__file__).with_name(f"format-{version}.sql").read_text())

    assert sweepjob.get("sweep").result().best_score == 2
    assert phases(run(manifest(limits={"maxTotalTrials": 3}))) == ["Succeeded"] * 3


def test_a_later_format_is_left_alone():
    run(manifest(values=[1]))
    execute(f"PRAGMA user_version = {FORMAT + 1}")

    with pytest.raises(SweepError, match="upgrade SweepJob"):
        run(manifest(values=[1]))


def test_a_damaged_file_is_named_and_can_be_deleted():
    run(manifest(values=[1]))
    DATABASE.write_bytes(b"not a database" * 100)

    with pytest.raises(SweepError, match=r"sweep\.db cannot be used"):
        sweepjob.get("sweep").result()
    sweepjob.get("sweep").delete()
    assert not DATABASE.parent.exists()


def test_output_folders_follow_a_moved_project():
    Path("old").mkdir()
    run(manifest('touch "$SWEEP_OUTPUT_DIR/model"; report 1', [1]), "old")
    Path("old").rename("new")

    result = sweepjob.get("sweep", folder="new").result()

    assert result.sweep.status.best_trial.outputs == result.trials[0].status.outputs
    assert Path(result.trials[0].status.outputs, "model").exists()
