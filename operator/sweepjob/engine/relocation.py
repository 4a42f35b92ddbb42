"""A sweep that has been moved or restored has left its trainers behind. No time counts while it is away."""

from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.engine.driver import Driver, Host
from sweepjob.engine.executor import Executor


def last_sign_of_life(trial: SweepTrial) -> float:
    moments = (moment for span in trial.status.spans or () for moment in (span.start, span.end) if moment)
    return max((moment.timestamp() for moment in moments), default=0)


def has_trainer(trial: SweepTrial) -> bool:
    """A paused one has, while it writes its checkpoint."""
    status = trial.status
    is_timed = status.phase is TrialPhase.RUNNING or any(span.end is None for span in status.spans or ())
    return is_timed and not status.phase.finished


def trial_as_left(job: SweepJob, trial: SweepTrial, left_at: float) -> SweepTrial:
    """A trial that was running is to run again at no charge."""
    if not has_trainer(trial):
        return trial
    return trial.model_copy(update={"status": judged_alone(job, trial, left_at).trials[0].status})


def judged_alone(job: SweepJob, trial: SweepTrial, left_at: float) -> SweepResult:
    """What the engine makes of one trial, which spares loading all the others."""
    job = job.model_copy(update={"status": job.status.model_copy(update={"best_trial": None})})
    driver = Driver(Host(Executor(), clock=lambda: left_at), job, [trial])
    driver.rest(left_at)
    return driver.result()


def status_as_left(status: SweepStatus, left_at: float) -> SweepStatus:
    if status.active_since is None:
        return status
    active_seconds = status.active_seconds + max(0.0, left_at - status.active_since.timestamp())
    return status.model_copy(update={"active_seconds": active_seconds, "active_since": None})
