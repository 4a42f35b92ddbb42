"""Views of all trials that cost little to keep up to date. None depends on the order in which trials came."""

import math
from array import array
from bisect import bisect_left, insort

import numpy as np
from numpy.typing import NDArray

from sweepjob.stopping.curve import Curve

# A trial is credited with twice its recent gain, but that alone never takes it all the way to the best score.
_GAIN_WEIGHT = 2
_MOST_CATCH_UP = 0.8


class Tally:
    """At most one number for each trial, in ascending order."""

    def __init__(self) -> None:
        self.entries: list[tuple[float, int]] = []
        """Each is a number and a trial's index."""
        self._numbers: dict[int, float] = {}

    def set(self, index: int, number: float | None) -> None:
        if (old := self._numbers.pop(index, None)) is not None:
            del self.entries[bisect_left(self.entries, (old, index))]
        if number is not None:
            self._numbers[index] = number
            insort(self.entries, (number, index))

    def quantile(self, share: float, default: float) -> float:
        return self.entries[int(share * (len(self.entries) - 1))][0] if self.entries else default


class Rung:
    """Every trial that has reached one interval, with its score there and its gain since about half as far."""

    def __init__(self, interval: int, half: int, quarter: int) -> None:
        self.interval = interval
        self._half, self._quarter = half, quarter
        self.rows: dict[int, int] = {}
        """By trial index."""
        self.indices = array("q")
        self.scores = array("d")
        self.waiting = array("b")
        """Whether the trial is paused, and got no further than this rung."""
        self._gains = array("d")

    def add(self, index: int, curve: Curve) -> None:
        # A parent sweep's policy may have kept other intervals than ours.
        if (point := curve.at(self.interval)) is None:
            return
        self.rows[index] = len(self.indices)
        self.indices.append(index)
        self.scores.append(curve.score_of(point))
        self.waiting.append(False)
        self._gains.append(_gain(curve, self._half, self.interval))

    def remove(self, index: int) -> None:
        if (row := self.rows.get(index)) is None:
            return
        self.rows[self.indices[-1]] = row
        del self.rows[index]
        for column in (self.indices, self.scores, self.waiting, self._gains):
            column[row] = column[-1]  # type: ignore[assignment]
            column.pop()

    def set_waiting(self, index: int, waiting: bool) -> None:
        if index in self.rows:
            self.waiting[self.rows[index]] = waiting

    def outlooks(self, best: float) -> NDArray[np.float64]:
        """Where each trial seems to be heading, by row."""
        scores = np.array(self.scores)
        with np.errstate(invalid="ignore", over="ignore"):
            room = _MOST_CATCH_UP * np.fmax(best - scores, 0)
            outlooks = scores + np.minimum(_GAIN_WEIGHT * np.array(self._gains), room)
        return np.where(np.isfinite(outlooks), outlooks, scores)

    def gain_to_come(self, curve: Curve, run_length: float) -> float:
        """What a trial adds by the end of a run, if each doubling of its training gains less as the last one did."""
        gain, before = _gain(curve, self._half, self.interval), _gain(curve, self._quarter, self._half)
        doublings = max(0.0, math.log2(run_length / self.interval))
        if gain >= before:
            return gain * doublings
        fading = gain / before
        return gain * fading * (1 - math.pow(fading, doublings)) / (1 - fading)


def _gain(curve: Curve, start: int, stop: int) -> float:
    """How much the best value rose between two intervals. 0 if a new fold lowered it, or it is not finite."""
    first, last = curve.at(start), curve.at(stop)
    gain = last.best - first.best if first and last else 0
    return gain if 0 < gain < math.inf else 0
