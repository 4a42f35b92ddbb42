"""Proposes the set with the highest expected improvement under a Gaussian process."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import erfcx, ndtri

from sweepjob.api.base import Parameters
from sweepjob.search.history import History, Observation
from sweepjob.search.model import Array
from sweepjob.search.model.features import Features
from sweepjob.search.model.gaussian_process import Posterior, fit_kernel
from sweepjob.search.samplers import random
from sweepjob.search.space import Space

_FIRST_DRAWS = 6
_FIT_POINTS = 100
_MODEL_POINTS = 300
_PENDING_POINTS = 100
_CANDIDATES = 200
_LEADERS = 8


class BayesianSampler:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self._features = Features(space)
        self._random = random.create(space, seed)
        self._points: list[list[float]] = []

    def propose(self, history: History) -> Parameters | None:
        observations = history.observations
        known = np.array([o.score is not None or o.state == "failed" for o in observations], bool)
        if known.sum() < _FIRST_DRAWS or not self._space.axes:
            return self._random.propose(history)
        rng = np.random.default_rng([self._seed, len(observations)])
        points = self._locate(observations)
        scores = np.array([-np.inf if o.score is None else o.score for o in observations])[known]
        ordered = np.sort(scores)
        targets = ndtri((ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (2 * len(scores)))
        running = np.array([o.state == "running" for o in observations], bool)
        pending = self._features(points[running][-_PENDING_POINTS:])
        points = points[known]
        best_first = np.argsort(-targets, kind="stable")
        fitted, kept = _thinned(best_first, _FIT_POINTS), _thinned(best_first, _MODEL_POINTS)
        owners = self._features.owners
        kernel = fit_kernel(self._features(points[fitted]), targets[fitted], np.zeros(len(fitted)), owners)
        inputs = self._features(points[kept])
        posterior = Posterior(kernel, inputs, targets[kept], np.zeros(len(kept)), pending)
        best = posterior.predict(np.vstack([inputs[:_LEADERS], pending]))[0].max()

        def promise(candidates: Array) -> Array:
            return _log_improvement(*posterior.predict(self._features(candidates)), best)

        for point in _ranked_candidates(promise, points[best_first[:_LEADERS]], rng):
            parameters = self._space.draw(point.tolist())
            if self._space.key(parameters) not in history.taken:
                return parameters
        return self._random.propose(history)

    def _locate(self, observations: Sequence[Observation]) -> Array:
        for observation in observations[len(self._points) :]:
            positions = self._space.locate(observation.parameters)
            self._points.append([positions.get(axis, 0.5) for axis in range(self._space.axes)])
        return np.array(self._points)


def _thinned(best_first, limit):
    if len(best_first) <= limit:
        return best_first
    rest = np.linspace(limit // 2, len(best_first) - 1, limit - limit // 2).astype(int)
    return np.concatenate([best_first[: limit // 2], best_first[rest]])


def _log_improvement(mean: Array, deviation: Array, best: float) -> Array:
    z = np.clip((mean - best) / deviation, -1e3, 25)
    return np.log(deviation * (1 + z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2)))) - z**2 / 2


def _ranked_candidates(promise: Callable[[Array], Array], leaders: Array, rng: np.random.Generator) -> Array:
    candidates = rng.random((_CANDIDATES, leaders.shape[1]))
    values = promise(candidates)
    for reach in (0.2, 0.1, 0.03):
        parents = leaders[rng.integers(len(leaders), size=_CANDIDATES)]
        moved = np.clip(parents + rng.normal(0, reach, parents.shape), 0, 1)
        children = np.where(rng.random(parents.shape) < 0.5 / parents.shape[1], rng.random(parents.shape), moved)
        candidates, values = np.vstack([candidates, children]), np.concatenate([values, promise(children)])
        order = np.argsort(-values, kind="stable")
        leaders = candidates[order[:_LEADERS]]
    return candidates[order]


create = BayesianSampler
