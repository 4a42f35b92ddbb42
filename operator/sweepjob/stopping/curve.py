"""One trial's learning curve, in bounded memory."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from sweepjob.api.spec import Objective
from sweepjob.api.trial import CurveRecord
from sweepjob.stopping.schedule import DENSE_INTERVALS, Schedule

NO_VALUE = -math.inf
"""Stands for NaN, infinity and nothing at all, so that such a trial ranks last."""


class Point(NamedTuple):
    """A curve up to one interval. Values are signed so that higher is better."""

    value: float
    best: float
    mean: float


class Curve:
    """The reports of the primary metric: the exact count, best and last, and the points on the schedule."""

    __slots__ = ("_columns", "_finite", "_kept", "_objective", "_schedule", "best_interval", "count", "last")

    def __init__(self, objective: Objective, schedule: Schedule) -> None:
        self._objective = objective
        self._schedule = schedule
        self._kept = array("q")
        self._columns = (array("d"), array("d"), array("d"))
        self._finite = 0
        self.count = 0
        self.best_interval = 0
        self.last = Point(NO_VALUE, NO_VALUE, NO_VALUE)

    def append(self, reported: float | None) -> None:
        value, best, mean = self._signed(reported), self.last.best, self.last.mean
        if value != NO_VALUE:
            self._finite += 1
            # Unlike a sum, this cannot overflow, and it is exact for a flat curve.
            mean = value if self._finite == 1 else mean + (value / self._finite - mean / self._finite)
            if value > best:
                best, self.best_interval = value, self.count + 1
        self.advance(self.count + 1, Point(value, best, mean))

    def advance(self, interval: int, point: Point) -> None:
        """Jumps to a recorded point. Unlike `append`, it leaves `best_interval` as it is."""
        self.count, self.last = interval, point
        if self._schedule.keeps(interval):
            self._kept.append(interval)
            for column, number in zip(self._columns, point, strict=True):
                column.append(number)

    def at(self, interval: int) -> Point | None:
        """None if the curve has not got there, or did not keep that interval."""
        position = bisect_left(self._kept, interval)
        if position == len(self._kept) or self._kept[position] != interval:
            return None
        values, bests, means = self._columns
        return Point(values[position], bests[position], means[position])

    def points(self) -> Iterator[tuple[int, Point]]:
        """Every kept interval in order, and the last one."""
        yield from zip(self._kept, map(Point, *self._columns, strict=True), strict=True)
        if self.count and self._kept[-1] != self.count:
            yield self.count, self.last

    def first_scores(self) -> Sequence[float]:
        """The score after each of the first 200 reports."""
        values, bests, _ = self._columns
        return (bests if self._objective.score_by == "best" else values)[:DENSE_INTERVALS]

    def score_of(self, point: Point) -> float:
        return point.best if self._objective.score_by == "best" else point.value

    @property
    def score(self) -> float:
        return self.score_of(self.last)

    @property
    def score_interval(self) -> int:
        return self.best_interval if self._objective.score_by == "best" else self.count

    def unsigned(self, value: float) -> float | None:
        """A signed value in the metric's own terms, or None for `NO_VALUE`."""
        return value * self._objective.sign if math.isfinite(value) else None

    def to_record(self) -> CurveRecord:
        later = self.points() if self.count > DENSE_INTERVALS else ()
        return CurveRecord(
            values=[self.unsigned(value) for value in self._columns[0][:DENSE_INTERVALS]],
            checkpoints=[[at, *map(self.unsigned, point)] for at, point in later if at > DENSE_INTERVALS],
            best_interval=self.best_interval or None,
            finite=self._finite,
        )

    @classmethod
    def restore(cls, record: CurveRecord | None, objective: Objective, schedule: Schedule) -> Self:
        curve = cls(objective, schedule)
        if record is not None:
            for value in record.values:
                curve.append(value)
            for interval, *point in record.checkpoints:
                curve.advance(int(interval or 0), Point(*map(curve._signed, point)))
            curve.best_interval, curve._finite = record.best_interval or 0, record.finite
        return curve

    def _signed(self, reported: float | None) -> float:
        return reported * self._objective.sign if reported is not None and math.isfinite(reported) else NO_VALUE
