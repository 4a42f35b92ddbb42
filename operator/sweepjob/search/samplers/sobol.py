"""A scrambled Sobol sequence, which covers the space more evenly than independent draws."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import qmc

from sweepjob.search.noise import random_bytes
from sweepjob.search.samplers.sequence import DrawingSampler
from sweepjob.search.space import Space

_BITS = 30
_BLOCK = 256


def create(space: Space, seed: int) -> DrawingSampler:
    return DrawingSampler(space, lambda: _points(max(space.axes, 1), seed), seed)


def _points(axes: int, seed: int) -> Iterator[list[float]]:
    # The plain sequence is a mathematical constant. scipy's scrambling is not, so ours takes its place.
    sequence = qmc.Sobol(axes, scramble=False, bits=_BITS)
    keys = np.frombuffer(random_bytes(8 * axes, "sobol", seed), ">u8").astype(np.uint64)
    while True:
        digits = (sequence.random(_BLOCK) * 2**_BITS).astype(np.uint64)
        yield from ((_scrambled(digits, keys) + 0.5) / 2**_BITS).tolist()


def _scrambled(digits: NDArray[np.uint64], keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Owen's scrambling: whether a binary digit flips is a random function of the digits above it."""
    flips = np.zeros_like(digits)
    for place in range(_BITS):
        above = (digits | np.uint64(1 << _BITS)) >> np.uint64(place + 1)
        noise = (above ^ keys) * np.uint64(0x9E3779B97F4A7C15)
        noise = (noise ^ (noise >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        flips |= (noise >> np.uint64(63)) << np.uint64(place)
    return digits ^ flips
