"""One trial's learning curve, in bounded memory."""

import math
import statistics
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from sweepjob.api.spec import Objective
from sweepjob.api.trial import CurveRecord, FoldsRecord, TrackRecord
from sweepjob.stopping.schedule import DENSE_INTERVALS, Schedule
from sweepjob.stopping.shelving import Shelvable
from sweepjob.stopping.track import Track

NO_VALUE = -math.inf
"""Stands for NaN, infinity and nothing at all, so that such a trial ranks last."""
MAX_FOLDS = 100

_DIVERGED_AFTER = 3
_STILLBORN_AFTER = 10


class Point(NamedTuple):
    """A curve up to one interval. Values are signed so that higher is better."""

    value: float
    best: float
    """Under `scoreBy: folds`, the mean of the folds' best values."""
    mean: float


class Curve(Shelvable):
    """The reports of the primary metric: the exact count, best and last, and the points on the schedule."""

    __slots__ = (
        *("_columns", "_finite", "_fold_bests", "_fold_starts", "_gap", "_kept", "_longest_gap", "_objective"),
        *("best_interval", "count", "last", "schedule", "tracks"),
    )
    BULK = ("_columns", "_kept", "tracks")

    def __init__(self, objective: Objective, schedule: Schedule) -> None:
        self._objective = objective
        self.schedule = schedule
        self._kept = array("q")
        self._columns = (array("d"), array("d"), array("d"))
        self._finite = self._gap = self._longest_gap = 0
        self._fold_starts: tuple[int, ...] = ()
        self._fold_bests: tuple[float, ...] = (NO_VALUE,)
        self.count = 0
        self.best_interval = 0
        self.last = Point(NO_VALUE, NO_VALUE, NO_VALUE)
        self.tracks: dict[str, Track] = {}

    def blank(self) -> Curve:
        return Curve(self._objective, self.schedule)

    def append(self, reported: float | None) -> None:
        value, best, mean = self.signed(reported), self.last.best, self.last.mean
        if value != NO_VALUE:
            finite = self._finite + 1
            # Unlike a sum, this cannot overflow, and it is exact for a flat curve.
            mean = value if finite == 1 else mean + (value / finite - mean / finite)
            if value > best:
                best, self.best_interval = value, self.count + 1
        if self._objective.score_by == "folds":
            self._fold_bests = (*self._fold_bests[:-1], max(value, self._fold_bests[-1]))
            best = statistics.mean(self._fold_bests)
        self.advance(self.count + 1, Point(value, best, mean))

    def advance(self, interval: int, point: Point) -> None:
        """Jumps to a recorded point. Unlike `append`, it leaves `best_interval` as it is."""
        if point.value == NO_VALUE:
            self._gap += interval - self.count
        else:
            self._finite += interval - self.count
            self._gap, self._longest_gap = 0, max(self._gap, self._longest_gap)
        self.count, self.last = interval, point
        if self.schedule.keeps(interval):
            self._kept.append(interval)
            for column, number in zip(self._columns, point, strict=True):
                column.append(number)

    def begin_fold(self) -> None:
        """The next value is another fold's. Those past `MAX_FOLDS` count as part of the last."""
        if self.folds < MAX_FOLDS:
            self._fold_starts += (self.count + 1,)
            self._fold_bests += (NO_VALUE,)

    @property
    def folds(self) -> int:
        return len(self._fold_bests)

    @property
    def fold_start(self) -> int:
        """The interval at which the current fold began."""
        return self._fold_starts[-1] if self._fold_starts else 1

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            self.tracks[name] = Track(TrackRecord(name=name))
        return self.tracks[name]

    def without_first(self) -> tuple[float | None, Curve]:
        """The first value, and a curve of the others. For a curve whose tracks have not yet moved."""
        (first, *others), curve = map(self.unsigned, self._columns[0]), self.blank()
        for value in others:
            curve.append(value)
            for name, track in self.tracks.items():
                if track:
                    curve.track(name).mark(curve.count, track.last)
        return first, curve

    @property
    def longest_gap(self) -> int | None:
        """The most values in a row that were not finite and were followed by one that was. None until two were."""
        return self._longest_gap if self._finite > 1 else None

    def diverged_at(self, usual_gap: int | None) -> int | None:
        """Since when its values have been NaN or infinite, if that is for too long to be a gap.

        Until it has shown how far apart its finite values lie, `usual_gap` stands in, from the other trials.
        """
        if self.longest_gap is not None:
            patience = max(_DIVERGED_AFTER, 2 * self.longest_gap)
        elif usual_gap is not None:
            patience = max(_STILLBORN_AFTER, 2 * max(usual_gap, self._longest_gap))
        else:
            return None
        return self.count - self._gap + 1 if self._gap >= patience else None

    @property
    def wobble(self) -> float:
        """The largest setback from one kept value to the next, in the later half of the curve and within one fold."""
        values = self._columns[0][bisect_left(self._kept, max(self.count // 2, self.fold_start)) :]
        return max((before - after for before, after in pairwise(values) if before > after > NO_VALUE), default=0)

    @property
    def last_kept(self) -> int:
        return self._kept[-1] if self._kept else 0

    def between(self, interval: float) -> Point:
        """Where the straight line between the kept points passes an interval that the curve has reached."""
        position = bisect_left(self._kept, interval)
        later = self._kept[position] if position < len(self._kept) else self.count
        after = self.at(later) or self.last
        if later == interval or position == 0:
            return after
        earlier = self._kept[position - 1]
        share, before = (interval - earlier) / (later - earlier), self.at(earlier) or after
        return Point(*(_blend(start, end, share) for start, end in zip(before, after, strict=True)))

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
        """The score after each of the first 200 reports. A curve that begins later lends them its first."""
        scores = self._columns[0 if self._objective.score_by == "last" else 1]
        return (
            (scores[:1] * min(self._kept[0] - 1, DENSE_INTERVALS) + scores)[:DENSE_INTERVALS] if scores else scores[:]
        )

    def score_of(self, point: Point) -> float:
        return point.value if self._objective.score_by == "last" else point.best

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
        folds = FoldsRecord(starts=list(self._fold_starts), bests=list(map(self.unsigned, self._fold_bests)))
        return CurveRecord(
            values=[self.unsigned(value) for value in self._columns[0][:DENSE_INTERVALS]],
            checkpoints=[[at, *map(self.unsigned, point)] for at, point in later if at > DENSE_INTERVALS],
            best_interval=self.best_interval or None,
            finite=self._finite,
            gap=self._gap or None,
            longest_gap=self._longest_gap or None,
            folds=folds if self._objective.score_by == "folds" else None,
            tracks=[track.to_record(name) for name, track in self.tracks.items()] or None,
        )

    @classmethod
    def restore(cls, record: CurveRecord | None, objective: Objective, schedule: Schedule) -> Self:
        curve = cls(objective, schedule)
        if record is None:
            return curve
        folds = record.folds if objective.score_by == "folds" else None
        for interval, value in enumerate(record.values, 1):
            if folds and interval in folds.starts:
                curve.begin_fold()
            curve.append(value)
        for at, *point in record.checkpoints:
            curve.advance(int(at or 0), Point(*map(curve.signed, point)))
        curve.best_interval, curve._finite = record.best_interval or 0, record.finite
        curve._gap, curve._longest_gap = record.gap or 0, record.longest_gap or 0
        if folds:
            curve._fold_starts, curve._fold_bests = tuple(folds.starts), tuple(map(curve.signed, folds.bests))
        curve.tracks = {track.name: Track(track) for track in record.tracks or ()}
        return curve

    def signed(self, reported: float | None) -> float:
        return reported * self._objective.sign if reported is not None and math.isfinite(reported) else NO_VALUE


def _blend(start: float, end: float, share: float) -> float:
    if start == end or NO_VALUE in (start, end):
        return end
    return start * (1 - share) + end * share
