"""Proposes the set with the highest expected improvement under a Gaussian process over parameters and training."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.special import erfcx

from sweepjob.api.base import Parameters
from sweepjob.search.history import History, Observation
from sweepjob.search.model import Array
from sweepjob.search.model.evidence import Evidence, Rows
from sweepjob.search.model.features import Features
from sweepjob.search.model.gaussian_process import Kernel, Posterior, fit_kernel
from sweepjob.search.samplers import random
from sweepjob.search.space import Space

_FIRST_RUNS = 6
_FIRST_GLIMPSES = 26
_FIT_TRIALS = 100
_MODEL_TRIALS = 200
_PENDING_TRIALS = 64
_CANDIDATES = 200
_FEW_CANDIDATES = 30
_LEADERS = 8
_LEAST_CLIMBING = 0.1
# Where first epochs mislead, a model of them would keep the search from ever finding that out.
_BLIND_SHARE = 0.2
# The fewer trials finish, the less the model knows of a run's end, and the nearer to this depth it aims.
_SHALLOWEST_AIM = math.log10(0.4)


class BayesianSampler:
    """Draws at random until there is something to learn from.

    The model sees a few hundred trials at most, the best ones among them, so a proposal is quick in any sweep.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self._random = random.create(space, seed)
        self._features = Features(space)
        self._points: dict[int, list[float]] = {}
        self._fitted: tuple[bytes, Kernel] | None = None

    def propose(self, history: History) -> Parameters | None:
        for point in self._candidates(history.observations):
            parameters = self._space.draw(point.tolist())
            if self._space.key(parameters) not in history.taken:
                return parameters
        return self._random.propose(history)

    def _candidates(self, observations: Sequence[Observation]) -> Iterable[Array]:
        """Points of the unit cube, the most promising first."""
        evidence = Evidence(observations)
        settled = evidence.settled
        if not self._space.axes or (evidence.whole[settled].sum() < _FIRST_RUNS and len(settled) < _FIRST_GLIMPSES):
            return ()
        whole_share = evidence.whole_share(settled)
        rng = np.random.default_rng([self._seed, len(observations)])
        climbs = rng.random() < max(whole_share, _LEAST_CLIMBING)
        if not climbs and rng.random() < _BLIND_SHARE:
            return ()

        aim = _SHALLOWEST_AIM * (1 - whole_share)
        samples = evidence.samples(evidence.scored, _MODEL_TRIALS)
        points = self._locate(observations, samples.rows)
        busy = self._inputs(self._locate(observations, evidence.running[-_PENDING_TRIALS:]), aim)
        kernel = self._kernel(observations, evidence)
        posterior = Posterior(kernel, self._inputs(points, samples.depths), samples.targets, busy)
        leaders = np.clip(points[:_LEADERS], 0, 1)
        best = posterior.predict(np.vstack([self._inputs(leaders, aim), busy]))[0].max()

        def promise(candidates: Array) -> Array:
            return _log_improvement(*posterior.predict(self._inputs(candidates, aim)), best)

        if climbs:
            return _climb(promise, leaders, rng)
        # Glimpses of trials point to a region and no closer, and following them too closely breeds fast starters.
        candidates = rng.random((_FEW_CANDIDATES, self._space.axes))
        return candidates[np.argsort(-promise(candidates), kind="stable")]

    def _kernel(self, observations: Sequence[Observation], evidence: Evidence) -> Kernel:
        """Fitting is the slow part. It sees the trials in growing batches, so that the last fit mostly still holds."""
        settled = evidence.settled
        batch = 2 ** max(0, len(settled).bit_length() - 4)
        samples = evidence.samples(settled[: len(settled) // batch * batch], _FIT_TRIALS)
        data = b"".join(column.tobytes() for column in samples)
        if self._fitted is None or self._fitted[0] != data:
            inputs = self._inputs(self._locate(observations, samples.rows), samples.depths)
            owners = np.append(self._features.owners, self._space.axes)
            self._fitted = data, fit_kernel(inputs, samples.targets, owners)
        return self._fitted[1]

    def _inputs(self, points: Array, depths: Array | float) -> Array:
        return np.column_stack([self._features(points), np.broadcast_to(depths, len(points))])

    def _locate(self, observations: Sequence[Observation], rows: Rows) -> Array:
        for row in set(rows.tolist()).difference(self._points):
            positions = observations[row].positions or self._space.locate(observations[row].parameters)
            self._points[row] = [positions.get(axis, 0.5) for axis in range(self._space.axes)]
        return np.array([self._points[row] for row in rows.tolist()]).reshape(len(rows), self._space.axes)


def _log_improvement(mean: Array, deviation: Array, best: float) -> Array:
    """The logarithm of the expected improvement, which still ranks points where the plain formula gives 0."""
    z = np.clip((mean - best) / deviation, -1e3, 25)
    return np.asarray(np.log(deviation * (1 + z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2)))) - z**2 / 2)


def _climb(promise: Callable[[Array], Array], leaders: Array, rng: np.random.Generator) -> Array:
    """Looks everywhere, and then ever closer around the best points. It needs no gradients, so choices work too."""
    axes = leaders.shape[1]
    candidates = rng.random((_CANDIDATES, axes))
    values = promise(candidates)
    for reach in (0.2, 0.08, 0.02):
        parents = leaders[rng.integers(len(leaders), size=_CANDIDATES)]
        nudged = np.clip(parents + rng.normal(0, reach, parents.shape), 0, 1)
        children = np.where(rng.random(parents.shape) < 0.5 / axes, rng.random(parents.shape), nudged)
        candidates, values = np.vstack([candidates, children]), np.concatenate([values, promise(children)])
        best_first = np.argsort(-values, kind="stable")
        leaders = candidates[best_first[:_LEADERS]]
    return candidates[best_first]


create = BayesianSampler
