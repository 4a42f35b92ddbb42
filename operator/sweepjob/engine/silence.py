"""Notices a trainer that neither reports nor prints. The executor looks at its log when `next_look` says so."""

from itertools import islice

from sweepjob.api.base import seconds
from sweepjob.api.reasons import TrialReason
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial

_TIMES_THE_USUAL_WAIT = 10
_LEAST_SUSPICIOUS_SECONDS = 30
_FIRST_LOOK_SECONDS = 3
_LOOK_AGAIN_SECONDS = 30
_TRIALS_WATCHED_FOR_A_METRIC = 4


def next_look(sweep: Sweep, trial: Trial) -> float | None:
    """When the engine next needs to know what the trainer has printed. None if it has no such need."""
    attempt = trial.attempt
    if trial.running_since is None or attempt.exited:
        return None
    quiet_since, looked_at = _quiet_since(sweep, trial), max(attempt.looked_at, trial.running_since)
    limits = [
        quiet_since + limit * trial.crowd for limit in (_timeout(sweep), _suspicious_after(sweep)) if limit is not None
    ]
    moments = [moment if moment > looked_at else looked_at + _LOOK_AGAIN_SECONDS for moment in limits]
    if sweep.needs_printed_metrics and trial.index in islice(sweep.live, _TRIALS_WATCHED_FOR_A_METRIC):
        moments.append(looked_at + max(_FIRST_LOOK_SECONDS, (looked_at - trial.running_since) / 4))
    return min(moments, default=None)


def has_timed_out(sweep: Sweep, trial: Trial) -> bool:
    timeout = _timeout(sweep)
    return timeout is not None and _known_silence(sweep, trial) >= timeout


def suspicion(sweep: Sweep, trial: Trial) -> str | None:
    """Says so if the trial has been silent far longer than any other was."""
    limit = _suspicious_after(sweep)
    if limit is None or _known_silence(sweep, trial) < limit:
        return None
    return (
        f"It has neither reported nor printed for over {limit:.0f} s, {_TIMES_THE_USUAL_WAIT} times as long as any "
        "trial took to report, and may have hung. Stop it, or set limits.silenceTimeout."
    )


def _known_silence(sweep: Sweep, trial: Trial) -> float:
    """Reports that cannot get through say nothing about the trainer."""
    is_blocked = trial.index in sweep.obstructed and trial.reason != TrialReason.SILENT
    if trial.running_since is None or is_blocked:
        return 0
    return (trial.attempt.looked_at - _quiet_since(sweep, trial)) / trial.crowd


def _quiet_since(sweep: Sweep, trial: Trial) -> float:
    """A restarted engine does not know when the last report came, and counts from its own start."""
    attempt = trial.attempt
    return max(attempt.reported_at, attempt.printed_at, trial.running_since or 0, sweep.watched_since or 0)


def _timeout(sweep: Sweep) -> float | None:
    timeout = sweep.spec.limits.silence_timeout
    return None if timeout is None else seconds(timeout)


def _suspicious_after(sweep: Sweep) -> float | None:
    if sweep.longest_wait is None:
        return None
    return max(_LEAST_SUSPICIOUS_SECONDS, _TIMES_THE_USUAL_WAIT * sweep.longest_wait)
