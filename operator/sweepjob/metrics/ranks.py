"""Keeps rank 0's reports where every process of a distributed run reports, and says which it is."""

from collections.abc import Callable, Mapping

from sweepjob.metrics.backlog import Backlog
from sweepjob.metrics.notes import Notes

_RANK_NAMES = ("global_rank", "world_rank", "process_index", "RANK", "local_rank", "LOCAL_RANK", "rank")
_MAX_RANKS = 64


def rank_among(values: Mapping[str, float], primary_metric: str) -> int | None:
    ranks = (values[name] for name in _RANK_NAMES if name in values and name != primary_metric)
    return next((int(rank) for rank in ranks if rank >= 0 and rank.is_integer()), None)


class RankZero[T]:
    """`rank=8` may as well be LoRA's. It is a process's if rank 0 reports too, before that rank reports again."""

    def __init__(self, rank_of: Callable[[T], int | None], notes: Notes) -> None:
        self._rank_of = rank_of
        self._notes = notes
        self._is_distributed: bool | None = None
        self._ranks: set[int] = set()
        self._backlog = Backlog[T]()

    def admit(self, item: T, *, is_interval: bool) -> list[T]:
        rank = self._rank_of(item)
        if rank is None or self._is_distributed is False:
            return [*self.finish(), item] if is_interval else self._backlog.follow(item)
        if rank == 0 and is_interval:
            self._is_distributed = True
            if self._backlog.intervals:
                self._note_others()
            return [*self._backlog.release(with_intervals=False), item]
        if rank and self._is_distributed:
            self._note_others()
            return []
        return self._await_rank_zero(item, rank) if is_interval else self._backlog.follow(item)

    def finish(self) -> list[T]:
        return self._backlog.release()

    def _await_rank_zero(self, interval: T, rank: int) -> list[T]:
        if rank in self._ranks or len(self._ranks) == _MAX_RANKS:
            self._is_distributed = False
            return [*self.finish(), interval]
        self._ranks.add(rank)
        return self._backlog.hold(interval)

    def _note_others(self) -> None:
        self._notes.add(
            "ranks",
            "Metrics are reported with several ranks, and only those of rank 0 counted. "
            "If `rank` is not that of a process, report it under another name.",
        )
