"""Splits a trial's running time into getting going and training, and estimates what early termination saved."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import TrialPhase, TrialStatus


class Pace(NamedTuple):
    """In seconds. A trial's running time is `startup` for each start plus `interval` for each report."""

    startup: float
    interval: float


def measure_pace(seconds: float, intervals: int, starts: int, first_report_seconds: float | None) -> Pace | None:
    """None unless some report followed another of the same attempt, since only that tells the two parts apart."""
    if first_report_seconds is None:
        return None
    later_seconds, later_reports = seconds - starts * first_report_seconds, intervals - starts
    if later_seconds <= 0 or later_reports <= 0:
        return None
    interval = min(later_seconds / later_reports, seconds / intervals)
    return Pace(max(0.0, first_report_seconds - interval), interval)


class FullRun(NamedTuple):
    """What a trial that runs to its end is like."""

    intervals: float
    interval_seconds: float


def full_run(trials: Iterable[TrialStatus]) -> FullRun | None:
    """The medians of the trials that ran to their end. None until one has."""
    ended = [trial for trial in trials if trial.phase is TrialPhase.SUCCEEDED]
    return typical_run(ended) if ended else None


def typical_run(trials: Sequence[TrialStatus]) -> FullRun:
    measured = [seconds for seconds in map(_interval_seconds, trials) if seconds is not None]
    rough = [trial.own_seconds / max(1, trial.intervals) for trial in trials]
    return FullRun(median(trial.intervals for trial in trials), median(measured or rough))


def seconds_saved(trial: TrialStatus, full: FullRun) -> float:
    """The intervals that a trial stopped by the policy did not run, at its own pace if that is known.

    Its start-up time is no part of that pace: it would not have started again.
    """
    if trial.reason != TrialReason.EARLY_TERMINATED:
        return 0.0
    return max(0.0, full.intervals - trial.intervals) * (_interval_seconds(trial) or full.interval_seconds)


def _interval_seconds(trial: TrialStatus) -> float | None:
    first_report_seconds = trial.bookkeeping.first_report_seconds
    # The running time of several attempts may include intervals that were lost.
    pace = measure_pace(trial.running_seconds, trial.intervals, 1, first_report_seconds) if trial.attempt == 1 else None
    return pace.interval * trial.own_seconds / trial.running_seconds if pace else None
