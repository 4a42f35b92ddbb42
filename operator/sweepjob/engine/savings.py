"""Estimates the running time that early termination saved."""

from collections.abc import Iterable
from statistics import median

from sweepjob.api.trial import TrialPhase, TrialStatus
from sweepjob.engine.reasons import TrialReason
from sweepjob.engine.trial import Trial


def full_length(trials: Iterable[TrialStatus | Trial]) -> float | None:
    """The median number of intervals of the trials that ran to their end. None until one has."""
    lengths = [trial.intervals for trial in trials if trial.phase is TrialPhase.SUCCEEDED]
    return median(lengths) if lengths else None


def seconds_saved(trial: TrialStatus | Trial, full_intervals: float) -> float:
    """The intervals that a trial stopped by the policy did not run, at that trial's own pace."""
    if trial.reason != TrialReason.EARLY_TERMINATED or not trial.intervals:
        return 0.0
    return max(0.0, full_intervals - trial.intervals) * trial.running_seconds / trial.intervals
