"""Turns one run's rows into reports: names their metrics, and finds their steps."""

import math
import re
from collections.abc import Callable

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.sources.wandb.records import MAX_VALUES, Axis, Key, Record, Row, Summary, Usage, spellings
from sweepjob.metrics.values import make_reports, with_epoch

_EARLY_VERSION = re.compile(r"0\.(\d{1,3})")
_FIRST_LIVE_MINOR = 31
_OWN_STEP = ("_step",)
_USUAL_STEPS = ("step", "global_step")
_POSITIONS = (*_OWN_STEP, *_USUAL_STEPS, "epoch", "train/epoch")
_SUMMARIES: dict[str, Callable[[float, float, int], float]] = {
    "min": lambda so_far, value, count: min(so_far, value),
    "max": lambda so_far, value, count: max(so_far, value),
    "mean": lambda so_far, value, count: so_far + (value - so_far) / count,
    "last": lambda so_far, value, count: value,
}


class Rows:
    def __init__(self, settings: CollectorSettings, notes: Notes) -> None:
        self._primary_metric, self._has_folds, self._notes = settings.primary_metric, settings.has_folds, notes
        # W&B calls the summary of define_metric("loss", summary="min") loss.min.
        base, _, kind = self._primary_metric.rpartition(".")
        self._summarise = _SUMMARIES.get(kind) if base else None
        self._base = base if self._summarise else self._primary_metric
        self._progress_metric = settings.progress_metric
        self._so_far, self._finite = math.nan, 0
        self.wanted = {self._primary_metric, self._base, settings.progress_metric or self._base, *_POSITIONS}
        """The names that are kept however many others there are, and as the manifest spells them."""
        self.intervals = 0
        self._step_metric: str | None = None
        self._has_own_axis = self._has_steps = False
        self._logged: set[str] = set()
        self._summary: dict[str, float] = {}

    def take(self, record: Record) -> list[Report]:
        match record:
            case Row(values):
                return self._to_reports(values)
            case Summary(values):
                news = self._numbers(values).items()
                self._summary |= {name: value for name, value in news if self._has_room(name, len(self._summary))}
            case Axis(name, step_metric):
                self._define(name, step_metric)
            case Usage(version, has_steps):
                self._has_steps = self._has_steps or has_steps
                self._check_client(version)
        return []

    def finish(self) -> list[Report]:
        """What the script put in the summary, and never logged."""
        rest = {name: value for name, value in self._summary.items() if name not in self._logged}
        self.intervals += self._primary_metric in rest
        return make_reports(rest, 1 if self._has_folds else None, self._notes)

    def _check_client(self, version: str) -> None:
        if (minor := _EARLY_VERSION.match(version)) and int(minor[1]) < _FIRST_LIVE_MINOR:
            self._notes.add(
                "client",
                f"wandb {minor[0]} writes its rows late, so this trial cannot be stopped early in time, and loses "
                f"rows if it is killed. Install wandb 0.{_FIRST_LIVE_MINOR} or later.",
            )

    def _has_room(self, name: str, count: int) -> bool:
        return count < MAX_VALUES or name in self.wanted

    def _define(self, name: str, step_metric: str) -> None:
        is_own = name.replace(".", "/") == self._base.replace(".", "/")
        if is_own or (name.endswith("*") and self._base.startswith(name[:-1]) and not self._has_own_axis):
            self._step_metric, self._has_own_axis = step_metric, is_own
            self.wanted.add(step_metric.replace(".", "/"))

    def _to_reports(self, logged: dict[Key, float | None]) -> list[Report]:
        own_step, values = logged.get(_OWN_STEP), self._numbers(logged)
        if self._summarise and self._base in values and self._primary_metric not in values:
            if math.isfinite(value := values[self._base]):
                self._finite += 1
                self._so_far = value if self._finite == 1 else self._summarise(self._so_far, value, self._finite)
            values[self._primary_metric] = self._so_far if math.isfinite(value) else value
        self._logged.update(name for name in values if self._has_room(name, len(self._logged)))
        self.intervals += self._primary_metric in values
        step = self._step(with_epoch(values), own_step)
        if self._primary_metric != "step":
            values.pop("step", None)
        return make_reports(values, step, self._notes)

    def _step(self, values: dict[str, float], own_step: float | None) -> float | None:
        if self._step_metric and (step := values.get(self._step_metric.replace(".", "/"))) is not None:
            return step
        for name in (self._step_metric, *_USUAL_STEPS):
            if name in values:
                return values[name]
        if self._has_steps:
            return own_step
        # Only a step that starts again shows that the next run is another fold.
        is_counted = self._has_folds and self._primary_metric in values and "epoch" not in values
        return self.intervals if is_counted else None

    def _numbers(self, logged: dict[Key, float | None]) -> dict[str, float]:
        values = {}
        # The client's order is random, and a trial's record keeps the first names that it sees.
        for key, value in sorted(logged.items()):
            ours, theirs = spellings(key)
            name = theirs if theirs in self.wanted else ours
            if value is None:
                if name == self._primary_metric:
                    self._notes.add("value", f"{quote(name)} was ignored where it is no number: log one number.")
            elif key != _OWN_STEP or name == self._progress_metric:
                values[name] = value
        return values
