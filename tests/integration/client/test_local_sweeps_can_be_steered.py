from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import sweepjob
from sweepjob import SweepError
from sweepjob.local import locks
from tests.support import recorded
from tests.support.local_sweeps import UNTIL_RELEASED, manifest, phases, run, running
from tests.support.waiting import consistently, eventually

HELD = manifest(f"report $X; echo begun; touch $PROJECT/ready-$X; {UNTIL_RELEASED} echo done")


@contextmanager
def two_trials_running():
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run, HELD)
        try:
            eventually(Path("ready-2").exists)
            sweep = sweepjob.get("sweep")
            eventually(lambda: all(trial.status.score for trial in sweep.result().trials))
            yield sweep, outcome
        finally:
            Path("release").touch()


def test_a_stopped_trial_gives_its_slot_to_the_next():
    with two_trials_running() as (sweep, outcome):
        sweep.stop(0)
        eventually(Path("ready-3").exists)

    assert phases(outcome.result()) == ["Stopped", "Succeeded", "Succeeded"]
    assert outcome.result().trials[0].spec.stop
    assert b"".join(sweep.logs(0)).startswith(b"begun\n")
    with pytest.raises(SweepError, match="already finished"):
        sweep.stop(1)


def test_a_suspended_sweep_starts_nothing_until_it_is_resumed():
    with two_trials_running() as (sweep, _):
        sweep.suspend()
        eventually(lambda: sweep.status().phase == "Suspended")
        Path("release").touch()
        eventually(lambda: sweep.status().trials.succeeded == 2)
        consistently(lambda: sweep.status().trials.total == 2, duration=0.4)
        sweep.resume()

        assert phases(sweep.wait()) == ["Succeeded"] * 3


def test_a_cancelled_sweep_keeps_its_results_and_stays_cancelled():
    with two_trials_running() as (sweep, _):
        sweep.cancel()
        result = sweep.wait()

    assert (result.sweep.status.phase, phases(result), result.best_score) == ("Cancelled", ["Cancelled"] * 2, 2)
    assert run(HELD).trials == result.trials


def test_deleting_a_running_sweep_ends_it_first():
    with two_trials_running() as (sweep, outcome):
        sweep.delete()

        assert outcome.result().sweep.status.phase == "Cancelled"
        assert not Path(".sweepjob/sweep").exists()


def test_a_log_is_followed_to_the_trials_end():
    with two_trials_running() as (sweep, _):
        with pytest.raises(TimeoutError):
            sweep.wait(timeout=0.1)
        pieces = sweep.logs(0, follow=True)
        assert next(pieces) == b"begun\n"
        Path("release").touch()

        assert b"".join(pieces) == b"done\n"


def test_an_interrupted_sweep_can_be_steered_but_not_waited_for():
    with running(HELD):
        eventually(Path("ready-2").exists)
    sweep = sweepjob.get("sweep")

    with pytest.raises(SweepError, match="continue it with `sweepjob run`"):
        sweep.wait()
    sweep.stop(0)
    assert phases(sweep.result()) == ["Stopped", "Pending"]
    sweep.cancel()
    assert phases(sweep.wait()) == ["Stopped", "Cancelled"]


def test_a_sweep_whose_limit_was_just_raised_can_be_cancelled(tmp_path):
    stored = recorded.store(recorded.sweep(20), tmp_path)
    handle = sweepjob.get(stored.name, folder=tmp_path)
    assert not handle.cancel()

    limits = stored.sweep().spec.limits.model_copy(update={"max_total_trials": 25})
    with locks.exclusive(stored):
        stored.edit(lambda job: job.model_copy(update={"spec": job.spec.model_copy(update={"limits": limits})}))
        handle.cancel()
        assert stored.sweep().spec.cancel
