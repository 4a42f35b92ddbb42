"""Keeps rank 0's reports where every process of a distributed run reports, and says which it is."""

from collections.abc import Callable, Mapping

from sweepjob.metrics.filter import Filter, Measured
from sweepjob.metrics.notes import Notes

_RANK_NAMES = ("global_rank", "world_rank", "process_index", "RANK", "local_rank", "LOCAL_RANK", "rank")
_MAX_RANKS = 64


def rank_among(values: Mapping[str, float], primary_metric: str) -> int | None:
    ranks = (values[name] for name in _RANK_NAMES if name in values and name != primary_metric)
    return next((int(rank) for rank in ranks if rank >= 0 and rank.is_integer()), None)


class RankZero[T: Measured](Filter[T]):
    """`rank=8` may as well be LoRA's. It is a process's if rank 0 reports too, before that rank reports again."""

    def __init__(self, primary_metric: str, notes: Notes, rank_of: Callable[[T], int | None]) -> None:
        super().__init__(primary_metric, notes)
        self._rank_of = rank_of
        self._is_distributed: bool | None = None
        self._ranks: set[int] = set()

    def _judge(self, interval: T) -> list[T]:
        rank = self._rank_of(interval)
        if rank is None or self._is_distributed is False:
            return [*self.release(), interval]
        if rank == 0:
            self._is_distributed = True
            if self._intervals_waiting:
                self._note_others()
            return [*self.release(with_intervals=False), interval]
        if self._is_distributed:
            self._note_others()
            return []
        if rank in self._ranks or len(self._ranks) == _MAX_RANKS:
            self._is_distributed = False
            return [*self.release(), interval]
        self._ranks.add(rank)
        return self._hold(interval)

    def _follow(self, other: T) -> list[T]:
        if self._is_distributed and self._rank_of(other):
            self._note_others()
            return []
        return super()._follow(other)

    def _note_others(self) -> None:
        self._notes.add(
            "ranks",
            "Metrics are reported with several ranks, and only those of rank 0 counted. "
            "If `rank` is not that of a process, report it under another name.",
        )
