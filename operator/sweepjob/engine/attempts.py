"""The life of an attempt: what follows for a trial from each event."""

from collections import Counter

from sweepjob.api.reasons import SweepReason, TrialReason
from sweepjob.api.trial import Sharing, TrialPhase
from sweepjob.engine import events
from sweepjob.engine.crashes import describe_exit, ran_out_of_memory
from sweepjob.engine.recording import count_a_lone_report, record
from sweepjob.engine.records import LOG_TAIL_BYTES
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import AttemptState, Trial
from sweepjob.metrics.hints import explain_missing_metric
from sweepjob.metrics.sources.stdout.reader import printed_metrics

_CUT_SHORT = (TrialReason.TRIAL_TIMEOUT, TrialReason.STOPPED_BY_USER)
_OF_A_WHOLE_WORKER = (TrialReason.OUT_OF_MEMORY, TrialReason.WORKER_CRASHED)
_AT_NO_CHARGE = "The trial runs again at no charge."
_MOST_SETBACKS = 20
# A node that runs short of memory or disk evicts the pod that uses the most, so the trial itself is the likely cause.
_SETBACKS_PER_EVICTION = 4


def obstruct(sweep: Sweep, trial: Trial, reason: str, message: str) -> None:
    """Something outside the sweep holds the trial up. It goes on by itself when that clears."""
    if trial.index in sweep.live:
        sweep.obstructed[trial.index], trial.attempt.asked_at = trial, None
        if (trial.reason, trial.message) != (reason, message):
            trial.reason, trial.message = reason, message
            sweep.changed(trial)


def unobstruct(sweep: Sweep, trial: Trial, *, is_heard: bool = False) -> None:
    """Silence is the engine's own finding, and ends only when the trainer is heard from."""
    if trial.index in sweep.obstructed and (trial.reason == TrialReason.SILENT) == is_heard:
        del sweep.obstructed[trial.index]
        trial.reason = trial.message = None
        sweep.changed(trial)


def placed(sweep: Sweep, trial: Trial, event: events.Placed) -> None:
    trial.outputs, trial.attempt.place, trial.worker = event.outputs or trial.outputs, event.place, event.worker
    if event.code_version in (None, trial.code_version):
        return
    if sweep.spec.trial.resumes and trial.intervals > trial.inherited_intervals:
        earlier = f"code {trial.code_version}" if trial.code_version else "other code"
        trial.warn(f"Its first {trial.intervals} intervals are from {earlier}, whose checkpoint it resumed.")
    trial.code_version = event.code_version
    sweep.changed(trial)


def started(sweep: Sweep, trial: Trial, now: float) -> None:
    if trial.phase is TrialPhase.PENDING:
        trial.start_clock(now)
        sweep.move(trial, TrialPhase.RUNNING)


def shared(sweep: Sweep, trial: Trial, trials: int, now: float) -> None:
    before = trial.attempt.sharing
    if trial.running_since is not None and not (before and before.trials == trials):
        most = max(trials, before.most_trials) if before else trials
        trial.attempt.sharing = Sharing(trials=trials, most_trials=most, since=now, own_seconds=trial.own_time(now))
        sweep.changed(trial)


def reported(sweep: Sweep, trial: Trial, event: events.Reported, now: float) -> None:
    attempt, reports = trial.attempt, event.reports
    attempt.bookmark = event.bookmark or attempt.bookmark
    repeated = 0 if event.first is None else attempt.reports - event.first
    if not takes_reports(sweep, trial) or not 0 <= repeated < len(reports):
        return
    started(sweep, trial, now)
    if trial.started_at is None:
        trial.started_at = trial.finished_at
    if is_superseded(sweep, trial):
        sweep.reset_results(trial)
    for report in reports[repeated:]:
        record(sweep, trial, report)
    _count_reports(sweep, trial, len(reports) - repeated, now)


def replayed(sweep: Sweep, trial: Trial, event: events.Replayed, now: float) -> None:
    trial.curve.tracks = event.curve.tracks
    trial.curve.advance(event.interval, event.point)
    _count_reports(sweep, trial, 1, now)


def _count_reports(sweep: Sweep, trial: Trial, count: int, now: float) -> None:
    attempt = trial.attempt
    if attempt.reports == 0 and trial.running_since is not None:
        trial.first_report_seconds = max(0.0, now - trial.running_since)
    if attempt.reported_at:
        sweep.note_wait(now - attempt.reported_at)
    attempt.reported_at = now
    attempt.reports += count
    sweep.throughput.observe(trial, now)
    sweep.changed(trial)


def looked(sweep: Sweep, trial: Trial, event: events.Looked, now: float) -> None:
    attempt, metric = trial.attempt, sweep.spec.objective.primary_metric
    attempt.looked_at, attempt.printed_at = now, max(attempt.printed_at, min(now, event.printed_at or 0))
    if sweep.needs_printed_metrics:
        trial.printed = dict(Counter(trial.printed) | printed_metrics(metric, event.log_tail))


def noted(sweep: Sweep, trial: Trial, event: events.Noted) -> None:
    before = len(trial.warnings), trial.logged, trial.mlflow_run_id, trial.log_tail
    for warning in event.warnings:
        trial.warn(warning)
    if event.parameters and not trial.phase.finished:
        trial.logged = trial.logged | sweep.arrivals.pick(event.parameters)
    trial.mlflow_run_id = event.mlflow_run_id or trial.mlflow_run_id
    if event.outputs and (trial.outputs, trial.is_saving) != (event.outputs, not event.is_saved):
        trial.outputs, trial.is_saving = event.outputs, not event.is_saved
        sweep.changed(trial)
    if event.log_tail:
        trial.log_tail = event.log_tail if trial.index in sweep.live else event.log_tail[-LOG_TAIL_BYTES:]
    if before != (len(trial.warnings), trial.logged, trial.mlflow_run_id, trial.log_tail):
        sweep.changed(trial)


def takes_reports(sweep: Sweep, trial: Trial) -> bool:
    """A trial that was cut short keeps all that it reported. One that lost keeps the curve that it was judged on."""
    is_cut_short = trial.phase is TrialPhase.CANCELLED or trial.reason in _CUT_SHORT
    return not trial.phase.finished or (is_cut_short and trial.index in sweep.slots)


def is_superseded(sweep: Sweep, trial: Trial) -> bool:
    """Any metrics are an earlier attempt's. They are kept until the new one has some to replace them with."""
    return trial.attempt.reports == 0 and not sweep.spec.trial.resumes


def exited(sweep: Sweep, trial: Trial, now: float) -> None:
    trial.attempt.exited = True
    if trial.running_since is not None:
        if trial.attempt.reported_at:
            trial.closing_seconds = max(0.0, now - trial.attempt.reported_at)
        trial.stop_clock(now)
        sweep.changed(trial)


def revived(sweep: Sweep, trial: Trial, now: float) -> None:
    if trial.index in sweep.live:
        trial.attempt.exited = False
        trial.start_clock(now)
        sweep.changed(trial)


def release(sweep: Sweep, trial: Trial, now: float) -> None:
    if trial.running_since is not None:
        exited(sweep, trial, now)
    sweep.slots.pop(trial.index, None)


def lost(sweep: Sweep, trial: Trial, now: float) -> None:
    """Its trainer went when the engine did. If it was running, it runs again at no charge."""
    release(sweep, trial, now)
    if trial.phase is TrialPhase.RUNNING:
        requeue(sweep, trial, now, SweepReason.INTERRUPTED, "The run was interrupted.")


def ended(sweep: Sweep, trial: Trial, outcome: events.Outcome, now: float) -> None:
    if trial.index not in sweep.live:
        return
    match outcome:
        case events.Completed():
            _completed(sweep, trial, now)
        case events.Failed():
            _failed(sweep, trial, outcome, now)
        case events.Interrupted(reason, message, keeps_place=True) if trial.index in sweep.slots:
            number = trial.attempt.number
            requeue(sweep, trial, now, reason, f"{message} {_AT_NO_CHARGE}")
            trial.attempt.number, trial.attempt.launched = number, True
        case events.Interrupted(reason, message):
            _interrupted(sweep, trial, now, reason, message)
        case events.Concluded(phase, reason):
            finish(sweep, trial, now, phase, reason)


def _completed(sweep: Sweep, trial: Trial, now: float) -> None:
    trial.exit_code = 0
    count_a_lone_report(sweep, trial)
    if flaw := _flaw(sweep, trial):
        # Another attempt would report in the same way.
        trial.failures += 1
        finish(sweep, trial, now, TrialPhase.FAILED, *flaw)
    elif divergence := describe_divergence(sweep, trial, has_ended=True):
        finish(sweep, trial, now, TrialPhase.SUCCEEDED, TrialReason.DIVERGED, divergence)
    else:
        finish(sweep, trial, now, TrialPhase.SUCCEEDED)


def _flaw(sweep: Sweep, trial: Trial) -> tuple[TrialReason, str] | None:
    """Why a trial that ran to its end has no score."""
    objective, source = sweep.spec.objective, sweep.spec.metrics.source
    if not trial.curve.count and trial.has_check:
        message = (
            f"It reported {objective.primary_metric!r} only at a negative step or epoch, which is before training."
        )
        return TrialReason.METRIC_NOT_REPORTED, message
    if not trial.curve.count or is_superseded(sweep, trial):
        message = explain_missing_metric(objective.primary_metric, source, list(trial.others), trial.log_tail or "")
        return TrialReason.METRIC_NOT_REPORTED, message
    if objective.score_by == "folds" and trial.curve.folds == 1:
        message = "scoreBy is folds, but `step` never restarted. Report a step that counts from the start in each fold."
        return TrialReason.NO_FOLDS, message
    return None


def describe_divergence(sweep: Sweep, trial: Trial, *, has_ended: bool = False) -> str | None:
    usual_gap = sweep.run_lengths.longest_gap
    # Once it has run to its end, no finite value is to come.
    if (since := trial.curve.diverged_at(usual_gap or 0 if has_ended else usual_gap)) is None:
        return None
    earlier = "" if trial.score is None else f" Its score is from interval {trial.curve.score_interval}."
    metric = sweep.spec.objective.primary_metric
    return f"It diverged: {metric} has been NaN or infinite since interval {since}.{earlier}"


def _failed(sweep: Sweep, trial: Trial, failure: events.Failed, now: float) -> None:
    message = failure.cause or describe_exit(failure.exit_code, trial.log_tail)
    if failure.reason in _OF_A_WHOLE_WORKER or ran_out_of_memory(failure.exit_code, trial.log_tail):
        if _give_more_room(sweep, trial, now, message):
            return
        sweep.throughput.lift_ceiling()
    trial.exit_code = failure.exit_code
    trial.failures += 1
    retries = sweep.spec.trial.retries
    if trial.failures <= retries:
        requeue(sweep, trial, now, TrialReason.RETRYING, f"Retry {trial.failures} of {retries}. {message}")
    else:
        finish(sweep, trial, now, TrialPhase.FAILED, failure.reason, message)


def _give_more_room(sweep: Sweep, trial: Trial, now: float, message: str) -> bool:
    """False if it was alone. Nothing tells whose fault it was, but halving finds out: the culprit fails by itself."""
    crowd = trial.attempt.sharing.most_trials if trial.attempt.sharing else 1
    if crowd > 1:
        if trial.room is None:
            sweep.throughput.overflowed(crowd)
        trial.room = min(crowd, trial.room or crowd) // 2 or 1
        explanation = f"It shared its worker with {crowd - 1} more, and runs again with more room, at no charge."
        requeue(sweep, trial, now, TrialReason.CROWDED, f"{explanation} {message}")
    return crowd > 1


def _interrupted(sweep: Sweep, trial: Trial, now: float, reason: str, message: str) -> None:
    """A trial that is interrupted again and again and gets no further fails, as it may itself be the cause."""
    if reason == TrialReason.EVICTED and _give_more_room(sweep, trial, now, message):
        return
    # With no step or epoch, a resumed trial's curve also grows if it starts afresh each time.
    may_be_repeating = sweep.spec.trial.resumes and not trial.curve.tracks and reason == TrialReason.EVICTED
    if trial.intervals > trial.furthest and not may_be_repeating:
        trial.furthest, trial.setbacks = trial.intervals, 0
    if trial.phase is TrialPhase.RUNNING:
        trial.setbacks += _SETBACKS_PER_EVICTION if reason == TrialReason.EVICTED else 1
    if trial.setbacks < _MOST_SETBACKS:
        requeue(sweep, trial, now, reason, f"{message} {_AT_NO_CHARGE}")
    else:
        cause = f"It was interrupted again and again and got no further, so it may be the cause. Last: {message}"
        finish(sweep, trial, now, TrialPhase.FAILED, TrialReason.TOO_MANY_INTERRUPTIONS, cause)


def requeue(sweep: Sweep, trial: Trial, now: float, reason: str | None = None, message: str | None = None) -> None:
    trial.stop_clock(now)
    trial.attempt = AttemptState(trial.attempt.number + 1)
    trial.continue_curve()
    sweep.move(trial, TrialPhase.PENDING, reason, message)


def finish(
    sweep: Sweep, trial: Trial, now: float, phase: TrialPhase, reason: str | None = None, message: str | None = None
) -> None:
    trial.stop_clock(now)
    trial.finished_at = now
    trial.log_tail = trial.log_tail and trial.log_tail[-LOG_TAIL_BYTES:]
    sweep.move(trial, phase, reason, message)
