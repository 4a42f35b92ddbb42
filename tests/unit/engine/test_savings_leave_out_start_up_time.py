from sweepjob.api.trial import Bookkeeping, TrialStatus
from sweepjob.engine.savings import FullRun, Pace, full_run, measure_pace, seconds_saved

FULL = FullRun(intervals=30, interval_seconds=2)


def status(intervals, seconds, first=31, phase="Stopped", reason="EarlyTerminated", attempt=1):
    kept = Bookkeeping(first_report_seconds=first)
    return TrialStatus(
        phase=phase, reason=reason, intervals=intervals, running_seconds=seconds, attempt=attempt, bookkeeping=kept
    )


def test_a_pace_accounts_for_all_of_the_running_time():
    assert measure_pace(70, intervals=10, starts=2, first_report_seconds=31) == Pace(startup=30, interval=1)
    assert measure_pace(20, intervals=10, starts=1, first_report_seconds=0.5) == Pace(startup=0, interval=2)


def test_a_full_run_is_the_median_of_the_trials_that_succeeded():
    ended = [status(count, 30 + count, phase="Succeeded", reason=None) for count in (10, 30, 90)]
    assert full_run([*ended, status(2, 32)]) == FullRun(30, 1)
    assert full_run([status(2, 32)]) is None


def test_a_stopped_trial_would_not_have_started_again():
    assert seconds_saved(status(2, 32), FULL) == 28


def test_a_trial_with_no_pace_of_its_own_gets_the_usual_one():
    assert seconds_saved(status(1, 31.5), FULL) == 58
    assert seconds_saved(status(2, 3600, attempt=2), FULL) == 56


def test_only_the_policy_saves_time():
    assert seconds_saved(status(2, 32, reason="StoppedByUser"), FULL) == 0
    assert seconds_saved(status(40, 70), FULL) == 0
