"""Independent draws from each expression's distribution."""

import struct
from collections.abc import Iterator
from itertools import count

from sweepjob.search.noise import random_bytes
from sweepjob.search.samplers.sequence import DrawingSampler
from sweepjob.search.space import Space


def create(space: Space, seed: int) -> DrawingSampler:
    return DrawingSampler(space, lambda: _points(space.axes, seed), seed)


def _points(axes: int, seed: int) -> Iterator[list[float]]:
    for index in count():
        words = struct.unpack(f">{axes}Q", random_bytes(8 * axes, "random", seed, index))
        yield [(word >> 11) / 2**53 for word in words]
