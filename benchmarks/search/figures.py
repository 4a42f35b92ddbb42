"""Turns runs into the benchmark's figure: how many times fewer epochs one method needs than another."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.search.tasks import Finishes, Task

Array = NDArray[np.float64]
Regrets = Mapping[str, Sequence[Array]]
"""For each family, for each of its tasks, the regret after every epoch [seeds, epochs]."""

RESAMPLES = 400


class Estimate(NamedTuple):
    """A ratio, and its 90% bootstrap interval over seeds."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f}-{self.high:.2f})"


def regret_curve(task: Task, finishes: Finishes, budget: int) -> Array:
    """The regret of the best finished model after each epoch. Until there is one, it is 1."""
    regrets = np.ones(budget * task.epochs)
    for spent, row in finishes:
        regrets[spent - 1 :] = np.minimum(regrets[spent - 1 :], task.regrets[row])
    return regrets


def speedup(ours: Array, theirs: Array) -> float:
    """Their epochs over ours, to the lowest mean regret that both reach within the budget."""
    goal = max(ours[-1], theirs[-1]) + 1e-12
    return float((np.argmax(theirs <= goal) + 1) / (np.argmax(ours <= goal) + 1))


def mean_regret(tasks: Sequence[Array], rng: np.random.Generator | None = None) -> Array:
    """Over a family's seeds and tasks. With `rng`, the seeds are drawn again with replacement.

    A family's tasks may hold the same rows, so that their runs on one seed are alike. Those are drawn together.
    """
    runs = np.mean(tasks, axis=0)
    return np.asarray((runs if rng is None else rng.choice(runs, len(runs))).mean(axis=0))


def compare(ours: Regrets, theirs: Regrets) -> list[Estimate]:
    """The speed-up on each of their families, and last the geometric mean of those."""

    def speedups(rng: np.random.Generator | None) -> list[float]:
        each = [speedup(mean_regret(ours[family], rng), mean_regret(theirs[family], rng)) for family in theirs]
        return [*each, float(np.exp(np.log(each).mean()))]

    rng = np.random.default_rng(0)
    lows, highs = np.quantile([speedups(rng) for _ in range(RESAMPLES)], [0.05, 0.95], axis=0)
    return list(map(Estimate, speedups(None), lows, highs, strict=True))
