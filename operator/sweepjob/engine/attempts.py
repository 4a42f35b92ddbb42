"""The life of an attempt: what a runner tells the engine, and what follows from it for the trial."""

import signal
from collections.abc import Iterable, Sequence

from sweepjob.api.trial import TrialPhase
from sweepjob.engine.reasons import TrialReason
from sweepjob.engine.series import MAX_OTHER_METRICS
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import MAX_WARNINGS, Attempt, Trial
from sweepjob.metrics.hints import explain_missing_metric
from sweepjob.metrics.report import Report

_CUT_SHORT = (TrialReason.TRIAL_TIMEOUT, TrialReason.STOPPED_BY_USER)


def obstruct(sweep: Sweep, trial: Trial, reason: str, message: str) -> None:
    """Something outside the sweep holds the trial up. It goes on by itself when that clears."""
    if trial.index in sweep.live:
        sweep.obstructed[trial.index] = trial
        if (trial.reason, trial.message) != (reason, message):
            trial.reason, trial.message = reason, message
            sweep.changed(trial)


def unobstruct(sweep: Sweep, trial: Trial) -> None:
    if sweep.obstructed.pop(trial.index, None):
        trial.reason = trial.message = None
        sweep.changed(trial)


def started(sweep: Sweep, trial: Trial, now: float) -> None:
    if trial.phase is TrialPhase.PENDING:
        trial.start_clock(now)
        sweep.move(trial, TrialPhase.RUNNING)


def reported(sweep: Sweep, trial: Trial, reports: Sequence[Report], now: float, first: int | None = None) -> None:
    """Takes the current attempt's next reports.

    With `first`, the number of the first one, those seen before are skipped, and none is taken after a gap.
    """
    attempt = trial.attempt
    repeated = 0 if first is None else attempt.reports - first
    if not takes_reports(sweep, trial) or not 0 <= repeated < len(reports):
        return
    started(sweep, trial, now)
    if trial.index in sweep.never_run:
        trial.started_at = sweep.never_run.pop(trial.index).finished_at
    if is_superseded(sweep, trial):
        sweep.reset_results(trial)
    if attempt.reports == 0 and trial.running_since is not None:
        trial.first_report_seconds = max(0.0, now - trial.running_since)
    for report in reports[repeated:]:
        _record(sweep, trial, report)
    attempt.reports += len(reports) - repeated
    sweep.changed(trial)


def takes_reports(sweep: Sweep, trial: Trial) -> bool:
    """A trial that was cut short keeps all that it reported. One that lost keeps the curve that it was judged on."""
    is_cut_short = trial.phase is TrialPhase.CANCELLED or trial.reason in _CUT_SHORT
    return not trial.phase.finished or (is_cut_short and trial.index in sweep.slots)


def is_superseded(sweep: Sweep, trial: Trial) -> bool:
    """Any metrics are an earlier attempt's. They are kept until the new one has some to replace them with."""
    return trial.attempt.reports == 0 and not sweep.spec.trial.resumes


def warn(sweep: Sweep, trial: Trial, warnings: Iterable[str]) -> None:
    for warning in warnings:
        if warning not in trial.warnings and len(trial.warnings) < MAX_WARNINGS:
            trial.warnings.append(warning)
            sweep.changed(trial)


def exited(sweep: Sweep, trial: Trial, now: float) -> None:
    """The trainer is gone. From here on the trial is neither judged nor cancelled, and waits for its outcome."""
    trial.attempt.exited = True
    if trial.running_since is not None:
        trial.stop_clock(now)
        sweep.changed(trial)


def still_running(sweep: Sweep, trial: Trial, now: float) -> None:
    """Takes back `exited`."""
    trial.attempt.exited = False
    trial.start_clock(now)
    sweep.changed(trial)


def release(sweep: Sweep, trial: Trial) -> None:
    """Nothing of the attempt uses its slot any more."""
    sweep.slots.pop(trial.index, None)


def completed(sweep: Sweep, trial: Trial, now: float) -> None:
    """The trainer has exited with 0, and its last reports are in."""
    if trial.index not in sweep.live:
        return
    trial.exit_code = 0
    if trial.curve.count and not is_superseded(sweep, trial):
        finish(sweep, trial, now, TrialPhase.SUCCEEDED)
        return
    objective, source = sweep.spec.objective, sweep.spec.metrics.source
    message = explain_missing_metric(objective.primary_metric, source, list(trial.others), trial.log_tail or "")
    # Another attempt would misspell the metric again.
    trial.failures += 1
    finish(sweep, trial, now, TrialPhase.FAILED, TrialReason.METRIC_NOT_REPORTED, message)


def failed(
    sweep: Sweep, trial: Trial, now: float, exit_code: int | None, reason: str = TrialReason.ERROR, cause: str = ""
) -> None:
    """The attempt went wrong through the trial's own fault, and its last reports are in."""
    if trial.index not in sweep.live:
        return
    trial.exit_code = exit_code
    trial.failures += 1
    message = cause or _describe_exit(exit_code, trial.log_tail)
    retries = sweep.spec.trial.retries
    if trial.failures <= retries:
        interrupted(sweep, trial, now, TrialReason.RETRYING, f"Retry {trial.failures} of {retries}. {message}")
    else:
        finish(sweep, trial, now, TrialPhase.FAILED, reason, message)


def interrupted(sweep: Sweep, trial: Trial, now: float, reason: str, message: str) -> None:
    """The attempt was cut short. The trial runs again, at no charge, once it has been released."""
    if trial.index in sweep.live:
        requeue(sweep, trial, now, reason, message)


def restart(sweep: Sweep, trial: Trial, now: float, reason: str, message: str) -> None:
    """Like `interrupted`, for an attempt that something else will start again: it keeps its number and its slot."""
    number = trial.attempt.number
    requeue(sweep, trial, now, reason, message)
    trial.attempt.number, trial.attempt.launched = number, True


def requeue(sweep: Sweep, trial: Trial, now: float, reason: str | None = None, message: str | None = None) -> None:
    trial.stop_clock(now)
    trial.attempt = Attempt(trial.attempt.number + 1, resumed_after_step=trial.last_step)
    sweep.move(trial, TrialPhase.PENDING, reason, message)


def finish(
    sweep: Sweep, trial: Trial, now: float, phase: TrialPhase, reason: str | None = None, message: str | None = None
) -> None:
    trial.stop_clock(now)
    trial.finished_at = now
    sweep.move(trial, phase, reason, message)


def _record(sweep: Sweep, trial: Trial, report: Report) -> None:
    step, seen_until = report.step, trial.attempt.resumed_after_step
    if step is not None and seen_until is not None and step <= seen_until:
        return
    for name, value in report.values.items():
        if name == sweep.spec.objective.primary_metric:
            trial.curve.append(value)
            if step is not None:
                trial.last_step = step if trial.last_step is None else max(step, trial.last_step)
        elif not trial.others.append(name, value):
            warn(sweep, trial, [f"Some metrics were dropped: at most {MAX_OTHER_METRICS} are kept beside the primary."])


def _describe_exit(exit_code: int | None, log_tail: str | None) -> str:
    message = f"The trainer exited with code {exit_code}"
    if exit_code is not None and exit_code - 128 in set(signal.Signals):
        message += f" ({signal.Signals(exit_code - 128).name})"
    last_line = (log_tail or "").strip().rpartition("\n")[2].strip()
    return f"{message}: {last_line[:300]}" if last_line else f"{message}."
