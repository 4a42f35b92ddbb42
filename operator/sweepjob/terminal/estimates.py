"""How far along a sweep is."""

from collections.abc import Collection
from datetime import UTC, datetime
from statistics import fmean

from sweepjob.analysis.compute import elapsed_seconds, running_time, tally_compute
from sweepjob.api.base import seconds
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase, SweepStatus
from sweepjob.api.trial import TrialStatus


def planned_trials(result: SweepResult) -> int:
    return int((result.sweep.status.progress or "").partition("/")[2] or len(result.trials))


def finished_trials(status: SweepStatus) -> int:
    return status.trials.succeeded + status.trials.stopped + status.trials.failed + status.trials.cancelled


def seconds_left(result: SweepResult, now: datetime) -> float | None:
    """Supposes that the trials to come take as long as the finished ones, and get through as many seconds a second."""
    status, timeout = result.sweep.status, result.sweep.spec.limits.timeout
    finished = [trial.status.running_seconds for trial in result.trials if trial.status.phase.finished]
    elapsed = elapsed_seconds(status, now)
    if status.phase is not SweepPhase.RUNNING or not sum(finished) or elapsed <= 0:
        return None
    usual, counts = fmean(finished), status.trials
    begun = [running_time(trial.status, now) for trial in result.trials if not trial.status.phase.finished] or [0]
    rests = [max(0.0, usual - spent) for spent in begun]
    # The trials at hand may be only some, and stand for all.
    unfinished = counts.pending + counts.running + counts.paused
    work = fmean(rests) * unfinished + usual * max(0, planned_trials(result) - counts.total)
    done = usual * max(len(finished), finished_trials(status)) + fmean(begun) * unfinished
    left = max([work * elapsed / done, *(rests if unfinished else ())])
    return (left if timeout is None else min(left, max(0.0, seconds(timeout) - elapsed))) or None


def saved_share(statuses: Collection[TrialStatus]) -> float:
    """The share of the running time that the trials would have taken, had the policy stopped none."""
    compute = tally_compute(statuses, datetime.now(UTC))
    return compute.saved / (compute.saved + compute.used) if compute.saved else 0
