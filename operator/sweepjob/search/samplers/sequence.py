"""What random, Sobol and grid sampling share: an order of sets that is fixed before any trial runs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from itertools import chain, islice

from sweepjob.api.base import Parameters
from sweepjob.search.history import History
from sweepjob.search.noise import random_bytes
from sweepjob.search.space import Space

_DRAWS_BEFORE_LISTING = 24


class SequenceSampler:
    """Proposes the first set of a sequence that is not taken."""

    def __init__(self, sets: Iterator[Parameters]) -> None:
        self._sets = sets
        self._next: Parameters | None = None

    def propose(self, history: History) -> Parameters | None:
        # A proposal stays first in line until it is taken: the caller may have failed to start it.
        if self._next is None or Space.key(self._next) in history.taken:
            self._next = next((found for found in self._sets if Space.key(found) not in history.taken), None)
        return deepcopy(self._next)


class DrawingSampler:
    """After an edit of the space, its first points would give much the same sets again. So they come last."""

    def __init__(self, space: Space, points: Callable[[], Iterator[Sequence[float]]], seed: int) -> None:
        self._sets: Callable[[], Iterator[Parameters]] = lambda: _distinct_draws(space, points(), seed)
        self._sequence: SequenceSampler | None = None

    def propose(self, history: History) -> Parameters | None:
        if self._sequence is None:
            used = history.drawn_before
            self._sequence = SequenceSampler(chain(islice(self._sets(), used, None), islice(self._sets(), used)))
        return self._sequence.propose(history)


def _distinct_draws(space: Space, points: Iterator[Sequence[float]], seed: int) -> Iterator[Parameters]:
    """The sets at the points, without repeats, until the space is used up.

    Draws alone would take for ever to find the last sets of a skewed space, and could never tell that none is left.
    So after a run of repeats, the next set comes from a shuffled list of all of them.
    """
    seen: set[Hashable] = set()
    listed = (space.root.at(index) for index in _shuffled(space.root.count, seed))
    while True:
        drawn = map(space.draw, islice(points, _DRAWS_BEFORE_LISTING))
        fresh = next((found for source in (drawn, listed) for found in source if space.key(found) not in seen), None)
        if fresh is None:
            return
        seen.add(space.key(fresh))
        yield fresh


def _shuffled(count: int, seed: int) -> Iterator[int]:
    """A Fisher-Yates shuffle of range(count) that stores only the entries that it has moved."""
    moved: dict[int, int] = {}
    for first in range(count):
        noise = int.from_bytes(random_bytes(count.bit_length() // 8 + 8, "shuffle", seed, first))
        chosen = first + noise % (count - first)
        yield moved.get(chosen, chosen)
        moved[chosen] = moved.pop(first, first)
