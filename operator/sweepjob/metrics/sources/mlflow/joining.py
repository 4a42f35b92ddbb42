"""Makes one report of the metrics that a script logs for one step in several calls."""

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, Report
from sweepjob.metrics.sources.mlflow.points import Point
from sweepjob.metrics.values import make_reports

NEXT_CALL_SECONDS = 0.05
"""How long a report that looks complete waits for one more call."""
MISSING_METRIC_SECONDS = 2
"""How long the first report waits, and one that lacks a metric that the primary one last came with."""


class Joiner:
    """Only neighbours are joined, so the order stays as it is."""

    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._primary_metric = primary_metric
        self._notes = notes
        self._place: tuple[str, int | None] = ("", None)
        """The run and the step of the last point."""
        self._timestamp = 0
        self._added_at = 0.0
        self._waiting: dict[str, float] = {}
        self._names: set[str] = set()
        """Those of the current step, whether they still wait or not."""
        self._usual_names: set[str] | None = None
        self._primary_place: tuple[str, int | None] | None = None
        self._has_steps = True
        """MLflow gives step 0 to whatever has none. Then only time shows what belongs together."""

    def add(self, run_id: str, point: Point, step: int | None, now: float) -> list[Report]:
        """The reports that this point shows to be complete."""
        place, reports = (run_id, step), []
        if point.key == self._primary_metric:
            self._has_steps, self._primary_place = place != self._primary_place, place
        is_apart = not self._has_steps and abs(point.timestamp - self._timestamp) > 1000 * NEXT_CALL_SECONDS
        if place != self._place or point.key in self._names or is_apart or len(self._names) >= MAX_METRICS_PER_REPORT:
            reports = self.release()
            if self._primary_metric in self._names:
                self._usual_names = self._names
            self._names = set()
        self._place, self._timestamp, self._added_at = place, point.timestamp, now
        self._waiting[point.key] = point.value
        self._names.add(point.key)
        return reports

    def release_if_due(self, now: float) -> list[Report]:
        may_grow = self._has_steps and (self._usual_names is None or not self._names >= self._usual_names)
        patience = MISSING_METRIC_SECONDS if may_grow else NEXT_CALL_SECONDS
        return self.release() if now - self._added_at >= patience else []

    def release(self) -> list[Report]:
        values, self._waiting = self._waiting, {}
        return make_reports(values, self._place[1], self._notes)
