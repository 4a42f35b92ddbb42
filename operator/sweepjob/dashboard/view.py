"""What the page is told about a sweep. Times are seconds since the sweep started."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from pydantic_core import to_json

from sweepjob.analysis.columns import Cell, parameter_columns
from sweepjob.analysis.compute import (
    Stint,
    assign_slots,
    last_moment,
    running_time,
    split_time,
    tally_compute,
)
from sweepjob.analysis.edges import crowded_edges
from sweepjob.analysis.importance import MIN_TRIALS, parameter_importance
from sweepjob.api.base import Json
from sweepjob.api.ranking import can_win
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.dashboard.quotes import message_without_logs, trial_without_logs
from sweepjob.dashboard.snippets import Snippets
from sweepjob.launch.resources import gpus_per_trial

_SHOWN_STATUS = {
    *("phase", "reason", "message", "score", "intervals", "curve", "metrics", "verdict", "warnings"),
    *("attempt", "exit_code", "log_tail", "outputs", "mlflow_run_id", "worker", "code_version"),
}


class Row(NamedTuple):
    """A trial, with what the other trials decide about it."""

    trial: SweepTrial
    cells: list[Cell]
    stints: list[Stint]


class View:
    """Leaves out what may hold secrets: the pod template, the annotations and, unless asked for, the logs."""

    def __init__(self, result: SweepResult, *, logs: bool) -> None:
        self._result, self._logs = result, logs
        self._now = last_moment(result)
        self._origin = (result.sweep.status.start_time or self._now).timestamp()
        self._columns = parameter_columns(result)
        self._stints = assign_slots(result.trials, self._now)
        self._snippets = Snippets(result.sweep)

    def sweep(self) -> dict[str, Json]:
        """All but the trials."""
        result, now, columns = self._result, self._now, self._columns
        importance = parameter_importance(result.trials, columns)
        return {
            **_describe_job(result.sweep, self._logs),
            "elapsed": max(0.0, now.timestamp() - self._origin),
            "parameters": [{"name": each.name, "scale": each.scale, "levels": each.levels} for each in columns],
            "compute": tally_compute([trial.status for trial in result.trials], now).to_dict(),
            "spent": split_time(result, chain(*self._stints.values()), now).to_dict(),
            "importance": {**importance.to_dict(), "minTrials": MIN_TRIALS},
            "edges": [edge.to_dict() for edge in crowded_edges(result, columns, importance)],
        }

    def rows(self) -> Iterator[Row]:
        for number, trial in enumerate(self._result.trials):
            yield Row(trial, [column.cells[number] for column in self._columns], self._stints.get(trial.spec.index, []))

    def trial(self, row: Row) -> dict[str, Json]:
        status = row.trial.status if self._logs else trial_without_logs(row.trial.status)
        shown = status.model_dump(by_alias=True, exclude_none=True, include=_SHOWN_STATUS)
        for described, metric in zip(shown.get("metrics", ()), status.metrics or (), strict=True):
            described["value"] = metric.value
        return {
            **shown,
            **self._snippets.of(row.trial),
            "name": row.trial.metadata.name,
            "index": row.trial.spec.index,
            "values": row.cells,
            # Trials rank by this and then by score. A rank itself would change for many with each new trial.
            "tier": (status.phase is TrialPhase.FAILED)
            + (not can_win(self._result.sweep.spec.objective, status.phase)),
            "seconds": running_time(status, self._now),
            "stints": [
                [round(start - self._origin, 3), round(end - self._origin, 3), slot, worker]
                for slot, start, end, worker in row.stints
            ],
        }


def view_json(result: SweepResult, *, logs: bool = False) -> str:
    view = View(result, logs=logs)
    return as_json({**view.sweep(), "trials": [view.trial(row) for row in view.rows()]})


def as_json(data: Json) -> str:
    return to_json(data, inf_nan_mode="null").decode()


def _describe_job(job: SweepJob, logs: bool) -> dict[str, Json]:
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
        "limits": spec.limits.to_dict(),
        "gpus": gpus_per_trial(spec.trial),
    }
