"""What the page is told about a sweep. Times are seconds since the sweep started."""

from datetime import UTC, datetime

from pydantic_core import to_json

from sweepjob.analysis.columns import parameter_columns
from sweepjob.analysis.compute import Stint, assign_slots, running_time, tally_compute
from sweepjob.analysis.importance import MIN_TRIALS, parameter_importance
from sweepjob.api.base import Json
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepPhase
from sweepjob.api.trial import SweepTrial
from sweepjob.dashboard.quotes import message_without_logs, trial_without_logs

_SHOWN_STATUS = {
    *("phase", "reason", "message", "score", "intervals", "curve", "metrics", "verdict", "warnings"),
    *("attempt", "exit_code", "log_tail", "outputs", "mlflow_run_id"),
}


def view_json(result: SweepResult, *, logs: bool = False) -> str:
    """Leaves out what may hold secrets: the pod template, the annotations and, unless asked for, the logs."""
    job, status = result.sweep, result.sweep.status
    now = _last_moment(result)
    origin = (status.start_time or now).timestamp()
    columns = parameter_columns(result)
    stints = assign_slots(result.trials, now)
    ranks = {trial.spec.index: rank for rank, trial in enumerate(result.ranked()) if trial.status.score is not None}
    view = {
        **_describe_sweep(job, logs),
        "elapsed": max(0.0, now.timestamp() - origin),
        "parameters": [{"name": each.name, "scale": each.scale, "levels": each.levels} for each in columns],
        "compute": tally_compute([trial.status for trial in result.trials], now).to_dict(),
        "importance": {**parameter_importance(result.trials, columns).to_dict(), "minTrials": MIN_TRIALS},
        "trials": [
            _describe_trial(trial, stints.get(trial.spec.index, []), origin, now, logs)
            | {"values": [column.cells[row] for column in columns], "rank": ranks.get(trial.spec.index)}
            for row, trial in enumerate(result.trials)
        ],
    }
    return to_json(view, inf_nan_mode="null").decode()


def _last_moment(result: SweepResult) -> datetime:
    """Where the time axes end. A sweep that is at rest would otherwise shrink into their left edge."""
    status = result.sweep.status
    if status.phase.finished and status.completion_time:
        return status.completion_time
    if status.phase is SweepPhase.SUSPENDED and not status.trials.running:
        ends = [span.end for trial in result.trials for span in trial.status.spans or () if span.end]
        return max(ends, default=status.start_time or datetime.now(UTC))
    return datetime.now(UTC)


def _describe_sweep(job: SweepJob, logs: bool) -> dict[str, Json]:
    spec, status = job.spec, job.status
    return {
        "name": job.metadata.name,
        "namespace": job.metadata.namespace,
        "phase": status.phase,
        "finished": status.phase.finished,
        "message": status.message if logs else message_without_logs(status),
        "warnings": status.warnings or [],
        "parentTrials": status.parent_trials and status.parent_trials.to_dict(),
        "progress": status.progress,
        "best": status.best_trial and status.best_trial.name,
        "bestReason": status.best_trial and status.best_trial.reason,
        "objective": spec.objective.to_dict(),
        "algorithm": spec.sampling.algorithm,
        "policy": spec.early_termination and spec.early_termination.type,
        "planned": spec.limits.max_total_trials,
    }


def _describe_trial(
    trial: SweepTrial, stints: list[Stint], origin: float, now: datetime, logs: bool
) -> dict[str, Json]:
    status = trial.status if logs else trial_without_logs(trial.status)
    shown = status.model_dump(by_alias=True, exclude_none=True, include=_SHOWN_STATUS)
    for described, metric in zip(shown.get("metrics", ()), status.metrics or (), strict=True):
        described["value"] = metric.value
    return {
        **shown,
        "name": trial.metadata.name,
        "index": trial.spec.index,
        "seconds": running_time(trial.status, now),
        "stints": [[slot, round(start - origin, 3), round(end - origin, 3)] for slot, start, end in stints],
        "finishedAt": status.completion_time and round(status.completion_time.timestamp() - origin, 3),
        "sweepScore": status.bookkeeping.sweep_score,
    }
