"""How far along a sweep is."""

from datetime import UTC, datetime

from sweepjob.analysis.compute import running_time, tally_compute
from sweepjob.api.base import seconds
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase, SweepStatus


def planned_trials(result: SweepResult) -> int:
    return int((result.sweep.status.progress or "").partition("/")[2] or len(result.trials))


def elapsed_seconds(status: SweepStatus, now: datetime) -> float:
    """Time spent suspended is left out."""
    return status.active_seconds + ((now - status.active_since).total_seconds() if status.active_since else 0)


def seconds_left(result: SweepResult, now: datetime) -> float | None:
    """Supposes that the trials to come take as long as the finished ones, and get through as many seconds a second."""
    status, timeout = result.sweep.status, result.sweep.spec.limits.timeout
    finished = [trial.status.running_seconds for trial in result.trials if trial.status.phase.finished]
    elapsed = elapsed_seconds(status, now)
    if status.phase is not SweepPhase.RUNNING or not sum(finished) or elapsed <= 0:
        return None
    usual = sum(finished) / len(finished)
    begun = [running_time(trial.status, now) for trial in result.trials if not trial.status.phase.finished]
    rests = [max(0.0, usual - spent) for spent in begun]
    work = sum(rests) + usual * max(0, planned_trials(result) - len(result.trials))
    left = max([work * elapsed / (sum(finished) + sum(begun)), *rests])
    return (left if timeout is None else min(left, max(0.0, seconds(timeout) - elapsed))) or None


def saved_share(result: SweepResult) -> float:
    """The share of the running time that the trials would have taken, had the policy stopped none."""
    compute = tally_compute(result.trials, datetime.now(UTC))
    return compute.saved / (compute.saved + compute.used) if compute.saved else 0
