"""One module per value of `sampling.algorithm`. Each is imported on use, as some need numpy and scipy."""

from importlib import import_module
from typing import Protocol

from sweepjob.api.base import Parameters
from sweepjob.search.history import History
from sweepjob.search.space import Space


class Sampler(Protocol):
    def propose(self, history: History) -> Parameters | None:
        """A set that is not taken, or None if the space is used up.

        The answer depends on the seed and the history alone, so a restart changes nothing. Calls must not overlap.
        """


def make_sampler(algorithm: str, space: Space, seed: int) -> Sampler:
    """Raises ManifestError if the algorithm cannot search the space."""
    sampler: Sampler = import_module(f"{__name__}.{algorithm}").create(space, seed)
    return sampler
