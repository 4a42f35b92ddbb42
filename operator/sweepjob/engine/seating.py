"""Hands attempts to workers, for the executors that have some."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from sweepjob.engine.events import Shared
from sweepjob.engine.executor import Attempt, Channel


@dataclass(eq=False)
class Seats:
    """The places for trials in one worker."""

    number: int
    fits: int | None = None
    """How many trials its memory holds. That is measured only for `trialsEach: auto`."""
    taken: dict[Attempt, Channel] = field(default_factory=dict)
    strays: int = 0
    """Trainers that are still ending, and that no attempt stands for."""

    @property
    def crowd(self) -> int:
        return len(self.taken) + self.strays

    def announce(self) -> None:
        """Call it when a trainer has started or ended."""
        for channel in self.taken.values():
            channel.tell(Shared(self.crowd))


class Seating:
    """First come, first seated, each in the emptiest worker."""

    def __init__(self) -> None:
        self.waiting: dict[Attempt, Channel] = {}
        self.trials_each = 1

    def capacity(self, workers: Iterable[Seats]) -> int:
        return sum(map(self._limit, workers))

    def seat[S: Seats](
        self, workers: Collection[S], may_start: Callable[[Attempt], bool] = lambda _: True
    ) -> Iterator[tuple[Attempt, S]]:
        """Gives the attempts that have a seat now."""
        available = list(workers)
        for attempt in list(filter(may_start, self.waiting)):
            worker = min(filter(self._has_room, available), key=lambda worker: worker.crowd, default=None)
            if worker is None:
                return
            if attempt.room is None or worker.crowd < attempt.room:
                worker.taken[attempt] = self.waiting.pop(attempt)
                yield attempt, worker
            else:
                available.remove(worker)  # It is left to empty, or the attempt would wait for ever.

    def _has_room(self, worker: Seats) -> bool:
        return worker.crowd < self._limit(worker)

    def _limit(self, worker: Seats) -> int:
        rooms = (attempt.room for attempt in worker.taken)
        return min(filter(None, (self.trials_each, worker.fits, *rooms)))
