"""Keeps random numbers as they would be in a fresh process: the same after a seed, and otherwise not."""

import functools
import gc
import random
import sys
from typing import Any

_LEAST_ENTROPY = 2**32
"""Nobody types a larger seed, and the system all but never gives a smaller one."""


class Chance:
    def __init__(self) -> None:
        self.seedings = 0
        """How often `random.seed` has been called."""
        self._seeded: set[int] = set()
        self._unseeded: list[Any] = []
        seed_shared, self._seed_own = random.seed, random.Random.seed

        @functools.wraps(seed_shared)
        def count(*arguments: Any, **options: Any) -> None:
            self.seedings += 1
            seed_shared(*arguments, **options)

        def note(generator: random.Random, a: Any = None, version: int = 2) -> None:
            (self._seeded.discard if a is None else self._seeded.add)(id(generator))
            self._seed_own(generator, a, version)

        random.seed, random.Random.seed = count, note  # type: ignore[assignment,method-assign]

    def states(self, *, counts_draws: bool) -> dict[str, object]:
        """Of the generators that a script can seed. Draws from `random` matter only once it has."""
        states: dict[str, object] = {"random": (self.seedings, counts_draws and random.getstate())}
        if numpy_random := sys.modules.get("numpy.random"):
            _, keys, *rest = numpy_random.get_state()
            states["numpy"] = keys.tobytes(), rest
        if torch := sys.modules.get("torch"):
            states["torch"] = torch.default_generator.get_state().tolist()
        return states

    def is_seeded(self) -> bool:
        """For a generator that an import has both brought along and seeded."""
        numpy_random, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
        if numpy_random and _entropy(numpy_random.mtrand._rand._bit_generator) < _LEAST_ENTROPY:
            return True
        return torch is not None and torch.default_generator.initial_seed() < _LEAST_ENTROPY

    def find_generators(self) -> None:
        """Those that libraries have made for themselves since the last `gc.freeze`."""
        numpy_kind = getattr(sys.modules.get("numpy.random"), "BitGenerator", ())
        for each in gc.get_objects():
            if (type(each) is random.Random and id(each) not in self._seeded) or (
                issubclass(type(each), numpy_kind) and _entropy(each) >= _LEAST_ENTROPY
            ):
                self._unseeded.append(each)

    def reseed(self) -> None:
        random.Random.seed = self._seed_own  # type: ignore[method-assign]
        for generator in self._unseeded:
            if isinstance(generator, random.Random):
                generator.seed()
            else:
                generator.state = type(generator)().state
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()
        if torch := sys.modules.get("torch"):
            torch.default_generator.seed()


def _entropy(bit_generator: Any) -> int:
    entropy = getattr(bit_generator._seed_seq, "entropy", 0)
    return entropy if isinstance(entropy, int) else 0
