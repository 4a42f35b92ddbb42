"""Keeps intervals back until later ones show whether they count."""

from abc import ABC, abstractmethod
from typing import Protocol

from sweepjob.metrics.notes import Notes

_MAX_OTHERS = 2000


class Measured(Protocol):
    @property
    def values(self) -> dict[str, float]: ...


class Filter[T: Measured](ABC):
    """What arrives behind a waiting interval waits too, so that the order holds."""

    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._waiting: list[T] = []
        self._intervals_waiting = 0

    def admit(self, items: list[T]) -> list[T]:
        """Those that now pass, among them any that had to wait."""
        passed = []
        for item in items:
            passed += self._judge(item) if self._name in item.values else self._follow(item)
        return passed

    def release(self, *, with_intervals: bool = True) -> list[T]:
        items, self._waiting, self._intervals_waiting = self._waiting, [], 0
        return items if with_intervals else [item for item in items if self._name not in item.values]

    @abstractmethod
    def _judge(self, interval: T) -> list[T]: ...

    def _hold(self, interval: T) -> list[T]:
        self._waiting.append(interval)
        self._intervals_waiting += 1
        return []

    def _follow(self, other: T) -> list[T]:
        if not self._waiting:
            return [other]
        if len(self._waiting) - self._intervals_waiting < _MAX_OTHERS:
            self._waiting.append(other)
        return []
