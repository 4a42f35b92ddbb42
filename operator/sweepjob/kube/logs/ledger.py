"""Which logs a sweep has stored, and which of them give way when there is no room for another."""

import bisect
import heapq
import time
from collections.abc import Callable

from sweepjob.api.log import LogKey
from sweepjob.api.names import trial_index
from sweepjob.api.ranking import Standing, rank
from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase

_LEADERS = 10
_LEADING, _FAILED, _UNFINISHED, _OTHER = range(4)
_ORDER_SECONDS = 2
"""Sorting thousands of logs anew for each that arrives would cost more than storing it."""

type _Place = tuple[int, tuple[float, ...], int, LogKey]


class Ledger:
    def __init__(self, objective: Objective, standing: Callable[[int], Standing | None]) -> None:
        self._objective, self._standing = objective, standing
        self._sizes: dict[LogKey, int] = {}
        self._order: list[_Place] = []
        self._last_leader: tuple[float, ...] | None = None
        self._sorted_at = -float("inf")
        self.total = 0

    def __contains__(self, key: LogKey) -> bool:
        return key in self._sizes

    def enter(self, key: LogKey, size: int) -> None:
        self.total += size - self._sizes.get(key, 0)
        self._sizes[key] = size

    def remove(self, key: LogKey) -> None:
        self.total -= self._sizes.pop(key, 0)

    def admit(self, key: LogKey, size: int, limit: int) -> list[LogKey]:
        """Gives the logs that are to go, which may be the new one alone."""
        # A log that was entered while its trial ran has another place now, and a new leader displaces an old one.
        if (place := self._place(key))[0] == _LEADING or key in self:
            self._sorted_at = -float("inf")
        self.enter(key, size)
        if time.monotonic() < self._sorted_at + _ORDER_SECONDS:
            bisect.insort(self._order, place)
        elif self.total > limit:
            self._sort()
        losers = self._last_ones(limit)
        if key in losers:  # No others go for one that would not fit even then.
            self.remove(key)
            losers = [key, *self._last_ones(limit)]
        for loser in losers:
            self.remove(loser)
        while self._order and self._order[-1][-1] not in self:
            self._order.pop()
        return losers

    def _last_ones(self, limit: int) -> list[LogKey]:
        excess, last = self.total - limit, dict[LogKey, int]()
        for *_, key in reversed(self._order):
            if excess <= 0:
                break
            if key in self and key not in last:
                excess -= last.setdefault(key, self._sizes[key])
        return list(last)

    def _sort(self) -> None:
        standings = filter(None, map(self._standing, {trial_index(key.trial) for key in self._sizes}))
        ranks = (rank(self._objective, *each) for each in standings if _may_lead(each))
        self._last_leader = max(heapq.nsmallest(_LEADERS, ranks), default=None)
        self._order, self._sorted_at = sorted(map(self._place, self._sizes)), time.monotonic()

    def _place(self, key: LogKey) -> _Place:
        """The highest goes first. An early failure outlasts a late one, which most likely repeats it."""
        index = trial_index(key.trial)
        standing = self._standing(index) or Standing(TrialPhase.CANCELLED, None, index)
        own: tuple[float, ...] = rank(self._objective, *standing)
        if standing.phase is TrialPhase.FAILED:
            group, own = _FAILED, (index,)
        elif _may_lead(standing) and (self._last_leader is None or own <= self._last_leader):
            group = _LEADING
        else:
            group = _OTHER if standing.phase.finished else _UNFINISHED
        return group, own, -key.attempt, key


def _may_lead(standing: Standing) -> bool:
    return standing.score is not None and standing.phase is not TrialPhase.FAILED
