"""At which intervals trials are judged, and which of them a record keeps."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count, takewhile

from sweepjob.api.policies import AshaPolicy, Policy

DENSE_INTERVALS = 200
HORIZON = 10**12


class Schedule:
    """Shared by all trials of a sweep, so that their records can be compared after a restart.

    The first 200 eligible intervals are all judged. Past those, gaps widen by about a fifth each, which bounds
    a record's size however long a trial reports.
    """

    def __init__(self, policy: Policy | None) -> None:
        self.judged = list(takewhile(lambda interval: interval < HORIZON, _judged(policy))) if policy else []
        # Where judged intervals are missing or far apart, others are kept so that the curve can still be drawn.
        drawn_until = self.judged[0] if policy and not isinstance(policy, AshaPolicy) else HORIZON
        drawn = takewhile(lambda interval: interval < drawn_until, _widening())
        self._kept = frozenset([*range(1, DENSE_INTERVALS + 1), *self.judged, *drawn])
        self._in_order = sorted(self._kept)

    def keeps(self, interval: int) -> bool:
        return interval in self._kept

    def up_to(self, last: int, *, after: int) -> list[int]:
        """The kept intervals in between, and then `last` itself."""
        kept = self._in_order[bisect_right(self._in_order, after) : bisect_right(self._in_order, last - 1)]
        return [*kept, last] if last > after else []


def _judged(policy: Policy) -> Iterator[int]:
    every = policy.evaluation_interval
    first = every * max(1, -(-policy.delay_evaluation // every))
    if isinstance(policy, AshaPolicy):
        return (first * policy.reduction_factor**rung for rung in count())
    return (first + every * (ordinal - 1) for ordinal in _widening())


def _widening() -> Iterator[int]:
    ordinal = 1
    while True:
        yield ordinal
        ordinal += 1 if ordinal < DENSE_INTERVALS else 2 + (ordinal - DENSE_INTERVALS) // 5
