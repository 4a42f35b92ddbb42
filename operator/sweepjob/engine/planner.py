"""The planner: a sweep and the time in, its decisions out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sweepjob.api.base import seconds
from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import TrialPhase, Verdict
from sweepjob.engine import attempts, endings, revisions, silence
from sweepjob.engine.endings import Ending
from sweepjob.engine.events import Failed
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial
from sweepjob.stopping.judge import Judge

_LEAST_SAVING_SECONDS = 10
_TIMES_THE_USUAL_SAVING = 3


@dataclass
class Plan:
    """The sweep's state already reflects all decisions but the new trials."""

    start: list[Trial] = field(default_factory=list)
    """These have been given a slot."""
    new_trials: int = 0
    upcoming: int = 0
    """How many more trials would start if there were room."""
    ending: Ending | None = None
    wake_at: float | None = None
    """Call `advance` again at this time, even if nothing happens."""


def advance(sweep: Sweep, now: float, *, has_all_reports: bool = True) -> Plan:
    _run_clock(sweep, now)
    plan = Plan()
    stops = (_stop_if_due, _fail_if_silent, _stop_if_losing) if has_all_reports else (_stop_if_due,)
    for trial in _interruptible(sweep):
        for stop in stops:
            if stop(sweep, trial, now):
                break
    for trial in [trial for trial in sweep.paused.values() if trial.stop_requested]:
        _stop_by_hand(sweep, trial, now)

    plan.ending = endings.cut_short(sweep, now)
    if plan.ending:
        _wind_down(sweep, plan.ending, now)
    else:
        _undo_ending(sweep, now)
    revisions.withdraw_strays(sweep, now)
    _withdraw_excess(sweep, now)
    if has_all_reports or (sweep.spec.objective.target is None and not sweep.paused):
        _fill_slots(sweep, plan, now)
    if not (plan.ending or sweep.live or sweep.slots or sweep.trials_left or _worth_resuming(sweep, 1)):
        plan.ending = endings.out_of_trials(sweep)
        _wind_down(sweep, plan.ending, now)

    plan.upcoming = len(_waiting(sweep)) + (0 if plan.ending or sweep.spec.suspend else sweep.trials_left)
    plan.wake_at = min((due for due in _deadlines(sweep) if due > now), default=None)
    return plan


def _run_clock(sweep: Sweep, now: float) -> None:
    if sweep.watched_since is None:
        sweep.watched_since = now
    if sweep.spec.suspend:
        sweep.stop_clock(now)
    elif sweep.active_since is None:
        sweep.active_since = now


def _interruptible(sweep: Sweep) -> list[Trial]:
    return [trial for trial in sweep.live.values() if not trial.attempt.exited]


def _waiting(sweep: Sweep) -> list[Trial]:
    """Those that must run again. While the sweep is suspended, one that is retried waits as a new trial would."""
    unslotted = [trial for trial in _interruptible(sweep) if trial.index not in sweep.slots]
    return [trial for trial in unslotted if not (sweep.spec.suspend and trial.reason == TrialReason.RETRY_REQUESTED)]


def _stop_if_due(sweep: Sweep, trial: Trial, now: float) -> bool:
    if trial.stop_requested:
        _stop_by_hand(sweep, trial, now)
    elif (due := _trial_deadline(sweep, trial)) is not None and now >= due:
        message = f"The trial reached its timeout of {sweep.spec.limits.trial_timeout}."
        attempts.finish(sweep, trial, now, TrialPhase.STOPPED, TrialReason.TRIAL_TIMEOUT, message)
    else:
        return False
    return True


def _fail_if_silent(sweep: Sweep, trial: Trial, now: float) -> bool:
    if not trial.attempt.looked_at and trial.reason != TrialReason.SILENT:
        return False
    if silence.has_timed_out(sweep, trial):
        cause = f"The trainer neither reported nor printed for {sweep.spec.limits.silence_timeout}."
        attempts.ended(sweep, trial, Failed(None, TrialReason.SILENCE_TIMEOUT, cause), now)
        return True
    if suspicion := silence.suspicion(sweep, trial):
        attempts.obstruct(sweep, trial, TrialReason.SILENT, suspicion)
    else:
        attempts.unobstruct(sweep, trial, is_heard=True)
    return False


def _stop_if_losing(sweep: Sweep, trial: Trial, now: float) -> bool:
    if sweep.judge is None or trial.phase is not TrialPhase.RUNNING or trial.attempt.reports == 0:
        return False
    divergence = attempts.describe_divergence(sweep, trial)
    verdict = None if divergence else _verdict(sweep, sweep.judge, trial)
    if not (divergence or verdict) or _may_be_saving(sweep, trial, now):
        return False
    if verdict is None:
        attempts.finish(sweep, trial, now, TrialPhase.STOPPED, TrialReason.DIVERGED, divergence)
        return True
    trial.verdict = verdict
    if sweep.judge.pauses:
        sweep.move(trial, TrialPhase.PAUSED, TrialReason.SET_ASIDE, _explain(verdict))
    else:
        attempts.finish(sweep, trial, now, TrialPhase.STOPPED, TrialReason.EARLY_TERMINATED, _explain(verdict))
    return True


def _may_be_saving(sweep: Sweep, trial: Trial, now: float) -> bool:
    """Stopping a trial that has only its model left to save would gain nothing, unless that takes far too long."""
    if not sweep.run_lengths.is_at_an_end(trial.curve):
        return False
    patience = max(_LEAST_SAVING_SECONDS, _TIMES_THE_USUAL_SAVING * sweep.longest_closing)
    trial.attempt.spared_until = max(trial.attempt.reported_at, sweep.watched_since or 0) + patience
    return now < trial.attempt.spared_until


def _stop_by_hand(sweep: Sweep, trial: Trial, now: float) -> None:
    attempts.finish(sweep, trial, now, TrialPhase.STOPPED, TrialReason.STOPPED_BY_USER, "Stopped by hand.")


def _verdict(sweep: Sweep, judge: Judge, trial: Trial) -> Verdict | None:
    if trial.spared_for or sweep.leaderboard.leads(trial) or (verdict := judge.verdict(trial)) is None:
        return None
    # The user asked for a resumed trial, so what it did in its parent sweep is not held against it.
    return None if verdict.interval <= trial.inherited_intervals or _is_too_early(sweep, trial) else verdict


def _is_too_early(sweep: Sweep, trial: Trial) -> bool:
    policy = sweep.spec.early_termination
    if policy is None or trial.intervals < policy.delay_evaluation:
        return True
    # Some policies judge from the first report on. That may turn out to be a check from before training.
    if not policy.starts_early or trial.intervals > 2:
        return False
    return trial.is_at_step_0 and not sweep.has_left_step_0


def _explain(verdict: Verdict) -> str:
    value = "no finite value" if verdict.value is None else f"{verdict.value:.6g}"
    needed = "" if verdict.threshold is None else f", and the threshold was {verdict.threshold:.6g}"
    where = verdict.position or f"interval {verdict.interval}"
    return f"The {verdict.policy} policy judged it at {where}: it had {value}{needed}."


def _wind_down(sweep: Sweep, ending: Ending, now: float) -> None:
    spared = (sweep.spared or sweep.leaderboard.best) if ending.spares_best else None
    if spared and spared.spared_for != ending.reason and not spared.phase.finished:
        spared.spared_for = ending.reason
        sweep.changed(spared)
    for trial in [trial for trial in _interruptible(sweep) if trial is not spared and trial.outlasts != ending.reason]:
        attempts.finish(sweep, trial, now, TrialPhase.CANCELLED, ending.reason, ending.message)
    for trial in [trial for trial in sweep.paused.values() if trial is not spared]:
        attempts.finish(sweep, trial, now, TrialPhase.STOPPED, TrialReason.EARLY_TERMINATED, trial.message)


def _undo_ending(sweep: Sweep, now: float) -> None:
    """After a limit was raised, the trials that it cancelled run again."""
    for trial in sweep.reopen() if sweep.cancelled else ():
        attempts.requeue(sweep, trial, now)
    if spared := sweep.spared:
        spared.spared_for = None
        sweep.changed(spared)


def _withdraw_excess(sweep: Sweep, now: float) -> None:
    """After the concurrency was lowered, trials that have yet to start wait their turn. Running ones go on."""
    if len(sweep.slots) <= sweep.spec.concurrency:
        return
    holders = [trial for trial in sweep.slots.values() if trial.index in sweep.live and trial.attempt.launched]
    waiting = sorted((trial for trial in holders if trial.phase is TrialPhase.PENDING), key=lambda trial: -trial.index)
    for trial in waiting[: max(0, len(holders) - sweep.spec.concurrency)]:
        attempts.requeue(sweep, trial, now, TrialReason.OVER_CONCURRENCY, "limits.maxConcurrentTrials was lowered.")


def _fill_slots(sweep: Sweep, plan: Plan, now: float) -> None:
    """Slots go to trials that must run again, then to paused ones worth resuming, and then to new ones."""
    free = sweep.capacity - len(sweep.slots)
    if free <= 0:
        return
    plan.start = sorted(_waiting(sweep), key=lambda trial: trial.index)[:free]
    free -= len(plan.start)
    if free and not sweep.spec.suspend:
        candidates = list(sweep.paused.values()) if plan.ending else _worth_resuming(sweep, free)
        for trial in candidates[:free]:
            # One that is still writing its checkpoint keeps its place, and resumes when it has been released.
            if trial.index not in sweep.slots:
                attempts.requeue(sweep, trial, now)
                plan.start.append(trial)
                free -= 1
        plan.new_trials = 0 if plan.ending else min(free, sweep.trials_left)
    for trial in plan.start:
        sweep.occupy(trial)


def _worth_resuming(sweep: Sweep, free: int) -> list[Trial]:
    if not (sweep.judge and sweep.paused):
        return []
    return [sweep.paused[index] for index in sweep.judge.to_resume(free)]


def _trial_deadline(sweep: Sweep, trial: Trial) -> float | None:
    timeout = sweep.spec.limits.trial_timeout
    if timeout is None:
        return None
    # An attempt that starts from scratch needs the whole time again.
    used = trial.running_seconds - trial.shared_seconds if sweep.spec.trial.resumes else 0
    return trial.when_own_time_is(seconds(timeout) - used)


def _deadlines(sweep: Sweep) -> Iterator[float]:
    trials = (_trial_deadline(sweep, trial) for trial in sweep.live.values())
    spared = (trial.attempt.spared_until for trial in sweep.live.values())
    return (due for due in (endings.deadline(sweep), *trials, *spared) if due is not None)
