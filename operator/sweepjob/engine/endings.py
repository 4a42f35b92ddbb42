"""Every way in which a sweep ends."""

from typing import NamedTuple

from sweepjob.api.base import seconds
from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import SweepPhase
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import misnaming
from sweepjob.engine.sweep import Sweep
from sweepjob.stopping.judge import falls_short

_HOPELESS_AFTER = 5
_WORKING_PHASES = (TrialPhase.SUCCEEDED, TrialPhase.STOPPED, TrialPhase.PAUSED)


class Ending(NamedTuple):
    reason: SweepReason
    message: str
    phase: SweepPhase = SweepPhase.SUCCEEDED
    spares_best: bool = False
    """The best trial runs on, so that it can save its model."""


def cut_short(sweep: Sweep, now: float) -> Ending | None:
    """Why the sweep must end now, whatever trials it has left. It is decided afresh, so raising a limit undoes it."""
    return (
        _cancelled(sweep)
        or _pointless(sweep)
        or _failing(sweep, now)
        or timed_out(sweep, now)
        or _on_target(sweep)
        or _levelled(sweep)
    )


def out_of_trials(sweep: Sweep) -> Ending:
    if sweep.spec.limits.max_total_trials and not sweep.trials_allowed:
        who = "The one trial has" if sweep.trials_charged == 1 else f"All {sweep.trials_charged} trials have"
        return Ending(SweepReason.MAX_TRIALS_REACHED, f"{who} finished.")
    return Ending(SweepReason.SPACE_EXHAUSTED, "Every set of parameters in the search space has been tried.")


def outcome(sweep: Sweep, ending: Ending) -> Ending:
    """How the sweep ended, once nothing runs any more: success needs a best trial."""
    if ending.phase is not SweepPhase.SUCCEEDED:
        return ending
    if sweep.trials and sweep.counts[TrialPhase.FAILED] == len(sweep.trials):
        return Ending(SweepReason.ALL_TRIALS_FAILED, f"Every trial failed. {_last_failure(sweep)}", SweepPhase.FAILED)
    if sweep.leaderboard.best is None and sweep.deleted_best is None:
        reason = ending.reason if ending.reason is SweepReason.TIMEOUT else SweepReason.NO_SCORE
        message = f"{ending.message} No trial has a finite value of {sweep.spec.objective.primary_metric!r}."
        return Ending(reason, message, SweepPhase.FAILED)
    return ending


def deadline(sweep: Sweep) -> float | None:
    """When `limits.timeout` runs out, if its clock is running."""
    timeout = sweep.spec.limits.timeout
    if timeout is None or sweep.active_since is None:
        return None
    return sweep.active_since + seconds(timeout) - sweep.active_seconds


def _cancelled(sweep: Sweep) -> Ending | None:
    if not sweep.spec.cancel:
        return None
    if sweep.status.phase.finished and sweep.status.reason in set(SweepReason):
        return Ending(SweepReason(sweep.status.reason), sweep.status.message or "", sweep.status.phase)
    return Ending(SweepReason.CANCELLED, "The sweep was cancelled.", SweepPhase.CANCELLED)


def _pointless(sweep: Sweep) -> Ending | None:
    """No number of trials could give the right result."""
    if complaint := sweep.arrivals.complaint:
        return Ending(SweepReason.PARAMETER_IGNORED, complaint, SweepPhase.FAILED)
    if (doubt := misnaming.doubt(sweep)) and doubt.is_certain:
        return Ending(SweepReason.METRIC_NOT_REPORTED, doubt.message, SweepPhase.FAILED)
    return None


def _failing(sweep: Sweep, now: float) -> Ending | None:
    allowed, failed = sweep.spec.limits.max_failed_trials, len(sweep.failed)
    if allowed is None:
        if failed < _HOPELESS_AFTER or _shows_signs_of_working(sweep, now):
            return None
        cause = f"{failed} trials failed, and none shows signs of working; set limits.maxFailedTrials to go on."
    elif failed > allowed:
        cause = f"More trials failed than the {allowed} that limits.maxFailedTrials allows."
    else:
        return None
    return Ending(SweepReason.TOO_MANY_FAILURES, f"{cause} {_last_failure(sweep)}", SweepPhase.FAILED)


def _shows_signs_of_working(sweep: Sweep, now: float) -> bool:
    """Crashes finish first, so the trials that have not finished count too."""
    if any(sweep.counts[phase] for phase in _WORKING_PHASES):
        return True
    # One that began beside the first failures gets its chance. One that began later must have outlived them by far.
    running = [trial for trial in sweep.live.values() if trial.phase is TrialPhase.RUNNING]
    fifth = sweep.failed[_HOPELESS_AFTER - 1]
    if any(trial.index < fifth.index for trial in running):
        return True
    furthest = max(trial.intervals for trial in sweep.failed)
    if any(trial.intervals > furthest for trial in (*sweep.live.values(), *sweep.cancelled.values())):
        return True
    longest = max(trial.running_seconds for trial in sweep.failed)
    began_by = max(fifth.finished_at or 0, now - 2 * longest - 1)
    return any(trial.started_at is not None and trial.started_at < began_by for trial in running)


def timed_out(sweep: Sweep, now: float) -> Ending | None:
    timeout, due = sweep.spec.limits.timeout, deadline(sweep)
    if timeout is None or (sweep.active_seconds < seconds(timeout) and (due is None or now < due)):
        return None
    return Ending(SweepReason.TIMEOUT, f"The sweep reached its timeout of {timeout}.")


def _on_target(sweep: Sweep) -> Ending | None:
    objective, achieved = sweep.spec.objective, sweep.leaderboard.achieved
    if objective.target is None:
        return None
    is_reached = achieved is not None and not falls_short(achieved * objective.sign, objective.target * objective.sign)
    if not (is_reached or ((spared := sweep.spared) and spared.spared_for == SweepReason.TARGET_REACHED)):
        return None
    return Ending(SweepReason.TARGET_REACHED, f"A trial reached the target of {objective.target:g}.", spares_best=True)


def _levelled(sweep: Sweep) -> Ending | None:
    patience = sweep.spec.limits.patience
    if patience is None or sweep.plateau.longest(sweep.finished) < patience.trials:
        return None
    message = f"{patience.trials} trials in a row finished with no gain in the best score."
    return Ending(SweepReason.NO_IMPROVEMENT, message, spares_best=True)


def _last_failure(sweep: Sweep) -> str:
    trial = sweep.failed[-1]
    return f"The last was {trial.name} ({trial.reason}). {trial.message}"
