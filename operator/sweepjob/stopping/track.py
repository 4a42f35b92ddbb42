"""How far training had got at each of a curve's intervals, by one measure such as epochs."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sweepjob.api.trial import TrackRecord

STEP, EPOCH, FOLD = "step", "epoch", "fold"
LEAST_UPDATES = 5
"""A step that gets this far between two reports counts updates or samples, and not epochs."""

_DENSE_MARKS = 32
_MARK_RATIO = 1.1


class Track:
    """Marks pair an interval with a progress, and both rise. The first 32 are all kept, and then one every tenth."""

    __slots__ = ("_intervals", "_progress", "_since", "offset", "upcoming")

    def __init__(self, record: TrackRecord) -> None:
        self._since, self.offset, self.upcoming = record.since, record.offset, record.upcoming
        self._intervals = array("q", record.intervals)
        self._progress = array("d", record.progress)

    def __bool__(self) -> bool:
        return bool(self._intervals)

    def mark(self, interval: int, reported: float) -> None:
        progress = reported + self.offset
        if not self:
            self._since = interval
        elif progress <= self.last:
            # A later repeat, such as a final evaluation, says nothing about the rate.
            if progress == self.last and (len(self._intervals) == 1 or self.is_coarse):
                self._intervals[-1] = interval
            return
        elif not self._keeps_last:
            del self._intervals[-1], self._progress[-1]
        self._intervals.append(interval)
        self._progress.append(progress)

    @property
    def is_coarse(self) -> bool:
        """Several intervals share each value, as when an epoch's number comes with several validations."""
        return bool(self) and self._intervals[0] > self._since

    @property
    def first(self) -> float:
        return self._progress[0]

    @property
    def last(self) -> float:
        return self._progress[-1]

    @property
    def last_interval(self) -> int:
        return self._intervals[-1] if self else 0

    @property
    def gap(self) -> float | None:
        """From the first value to the second. None while there is only one."""
        return self._progress[1] - self._progress[0] if len(self._progress) > 1 else None

    @property
    def settled_interval(self) -> int:
        """The last mark that no later report can move or replace, or 0."""
        if len(self._intervals) < 2:
            return 0
        return self._intervals[-2 if self.is_coarse or not self._keeps_last else -1]

    def samples(self, until: int) -> Iterator[tuple[int, float]]:
        """The values that came with intervals 1, 2, 4 and so on, as far as they are known exactly.

        Under 0 comes how many intervals go by for each of the first values, once that is settled.
        """
        if self.gap and until > self._intervals[0]:
            between = max(later - earlier for earlier, later in pairwise(self._intervals[:3]))
            yield 0, self._intervals[0] - self._since + 1 if self.is_coarse else between
        interval, until = 1, min(until, self._intervals[:_DENSE_MARKS][-1] if self else 0)
        while interval <= until:
            if interval >= self._since:
                yield interval, self._progress[bisect_left(self._intervals, interval)]
            interval *= 2

    def progress_at(self, interval: int) -> float:
        return _interpolate(self._intervals, self._progress, interval)

    def interval_at(self, progress: float) -> float:
        return _interpolate(self._progress, self._intervals, progress)

    def to_record(self, name: str) -> TrackRecord:
        return TrackRecord(
            name=name,
            since=self._since,
            intervals=self._intervals.tolist(),
            progress=self._progress.tolist(),
            offset=self.offset,
            upcoming=self.upcoming,
        )

    @property
    def _keeps_last(self) -> bool:
        return len(self._intervals) <= _DENSE_MARKS or self._intervals[-1] >= _MARK_RATIO * self._intervals[-2]


def _interpolate(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    """Level beyond both ends."""
    after = min(bisect_left(xs, x), len(xs) - 1)
    if after == 0 or x >= xs[after]:
        return ys[after]
    return ys[after - 1] + (ys[after] - ys[after - 1]) * ((x - xs[after - 1]) / (xs[after] - xs[after - 1]))
