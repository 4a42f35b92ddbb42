"""Decides which of the metric values in the journal count."""

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.sources.mlflow.journal import Entry
from sweepjob.metrics.sources.mlflow.points import Point, Repeats

SYSTEM_PREFIX = "system/"

_REMEMBERED_WRITERS = 1000
_KEEP_THE_PLUGIN = "MLflow ran without SweepJob's plugin: add to $PYTHONPATH instead of replacing it."


class Selection:
    """Keeps rank 0's own metrics, once each, and says so where it cannot tell them from others."""

    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._primary_metric = primary_metric
        self._notes = notes
        self._repeats = Repeats()
        self._writers: list[int | str] = []
        """The processes, or else the runs, that have logged the primary metric, in the order of their last value."""
        self._later_rank_has_primary = False
        self._newest: Point | None = None

    def select(self, entry: Entry) -> list[tuple[Point, int | None]]:
        """The points that count, each with the step to report it at."""
        # Later ranks' points are remembered too, as rank 0 sends them again with a model if they share its run.
        points = self._repeats.remove(entry.run_id, entry.points, may_be_retry=entry.process is None)
        primary = [point for point in points if point.key == self._primary_metric]
        if not entry.is_rank_zero:
            self._later_rank_has_primary |= bool(primary)
            return []
        if primary:
            self._note_writer(entry)
        is_late = bool(primary) and entry.process is None and self._is_late(primary[-1])
        return [
            (point, None if is_late else point.step)
            for point in points
            if point.key == self._primary_metric or not point.key.startswith(SYSTEM_PREFIX)
        ]

    def finish(self) -> None:
        if self._later_rank_has_primary and not self._writers:
            self._notes.add(
                "mlflow rank",
                f"Only ranks above 0 logged {quote(self._primary_metric)}, and those do not count. Log it from rank 0.",
            )

    def _note_writer(self, entry: Entry) -> None:
        writer = entry.run_id if entry.process is None else entry.process
        if writer in self._writers[-1:]:
            return
        if writer in self._writers:
            name = quote(self._primary_metric)
            self._notes.add(
                "mlflow writers",
                f"Several runs took turns to log {name}, and all count, whatever their rank. {_KEEP_THE_PLUGIN}"
                if entry.process is None
                else f"Several processes took turns to log {name}, and all count, as none has a rank above 0. "
                "Log it from one, or set LOCAL_RANK in each.",
            )
        self._writers = [*self._writers[-_REMEMBERED_WRITERS:], writer]

    def _is_late(self, last: Point) -> bool:
        """A step that goes back means a restart only if it was logged later."""
        newest = self._newest
        if newest is None or last.timestamp >= newest.timestamp or last.step >= newest.step:
            self._newest = last
            return False
        self._notes.add(
            "mlflow order", f"Values of {quote(self._primary_metric)} arrived out of order. {_KEEP_THE_PLUGIN}"
        )
        return True
