"""Reads a sweep's history as numbers that a Gaussian process can fit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweepjob.search.history import Observation
from sweepjob.search.model import Array

Rows = NDArray[np.int_]
"""Positions in a history."""

_RANK_FLOOR = 0.02
_GAP_FLOOR = 0.3
_WORST_GAP = 3
# Unexplored places are expected to be this many deviations below the mean, or the cube's corners would lure the search.
_PESSIMISM = 0.5
# A glimpse is as long as the shorter of the unfinished trials, and a trial went far if it ran for several.
_GLIMPSE_QUANTILE = 0.25
_GLIMPSES_TO_GO_FAR = 3
_SHORT_RUN = 0.5


class Samples(NamedTuple):
    """Points on the trials' curves. Each trial's latest comes before any earlier one, and the best come first."""

    rows: Rows
    depths: Array
    """How far the trial had got: 0 is its end or the longest run so far, -1 a tenth of that, -2 a hundredth."""
    targets: Array


class Evidence:
    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observations = observations
        self._scores = np.array([_score(observation) for observation in observations])
        self._lengths = np.array([observation.intervals or 1 for observation in observations])
        states = np.array([observation.state for observation in observations], object)
        run_lengths = np.array([observation.parent_run_length or math.inf for observation in observations])
        is_preview = run_lengths <= _SHORT_RUN * self._lengths.max(initial=0)
        self.whole = ((states == "complete") & ~is_preview) | (states == "failed")
        """Whether each trial ran its course. The runs of a parent that trained much less count as cut short."""
        self._is_running = states == "running"
        self.running = np.flatnonzero(self._is_running)
        self.scored = np.flatnonzero(~np.isnan(self._scores))
        self.settled = self.scored[~self._is_running[self.scored]]
        """The trials that have a score and are not running."""

    def whole_share(self, rows: Rows) -> float:
        """The share of the trials, running ones aside, that ran their course."""
        return float(self.whole[rows].sum() / (~self._is_running[rows]).sum())

    def samples(self, rows: Rows, limit: int) -> Samples:
        """The latest point of at most `limit` trials, and an early point of at most half as many.

        The early points show how trials that went far looked when most others were cut short. From them the model
        learns where in the space a poor start means a poor end, and where it does not.
        """
        scores, lengths, whole = self._scores[rows], self._lengths[rows], self.whole[rows]
        kept = _thinned(scores, limit)
        glimpse = int(np.quantile(lengths[~whole], _GLIMPSE_QUANTILE)) if not whole.all() else lengths.max()
        went_far = rows[kept][lengths[kept] >= _GLIMPSES_TO_GO_FAR * glimpse][: limit // 2]
        openings = [self._observations[row].first_scores[:glimpse] for row in went_far]
        reached = [*np.where(whole, lengths.max(), lengths)[kept], *map(len, openings)]
        values = np.array([*scores[kept], *(opening[-1] for opening in openings)])
        return Samples(
            rows=np.concatenate([rows[kept], went_far]),
            depths=np.log10(np.array(reached) / lengths.max()),
            targets=_targets(values, scores, self.whole_share(rows)) + _PESSIMISM,
        )


def _score(observation: Observation) -> float:
    """-inf if the trial came to nothing, and NaN if it has yet to tell."""
    if observation.state == "failed":
        return -math.inf
    if observation.score is None:
        return -math.inf if observation.intervals or observation.state == "complete" else math.nan
    return observation.score


def _targets(values: Array, scores: Array, whole_share: float) -> Array:
    """The values on a scale that gives `scores` unit variance, spreads out the best ones and bunches up the bad.

    Gaps to the best score keep the shape of a smooth optimum, but say little of trials cut short at different
    lengths. So gaps count by the share of trials that ran their whole course, and ranks count for the rest.
    """

    def standardized(numbers: Array) -> Array:
        reference = numbers[len(values) :]
        return np.asarray((numbers - reference.mean()) / max(reference.std(), 1e-6))

    ordered = np.sort(scores)
    both = np.concatenate([np.clip(values, ordered[0], ordered[-1]), ordered])
    below = (ordered.searchsorted(both) + ordered.searchsorted(both, "right")) / (2 * len(ordered))
    blend = standardized(-np.log(1 - below + _RANK_FLOOR))
    best, middle = ordered[-1] / 2, ordered[len(ordered) // 2] / 2  # Halved, so that no gap overflows.
    if -math.inf < middle < best:
        with np.errstate(over="ignore"):
            by_gap = standardized(-np.log(np.minimum((best - both / 2) / (best - middle), _WORST_GAP) + _GAP_FLOOR))
        blend = standardized((1 - whole_share) * blend + whole_share * by_gap)
    return blend[: len(values)]


def _thinned(values: Array, limit: int) -> NDArray[np.int_]:
    """At most `limit` positions, the highest values first: half are the very best, and half span the rest."""
    best_first = np.argsort(-values, kind="stable")
    if len(values) <= limit:
        return best_first
    rest = np.linspace(limit // 2, len(values) - 1, limit - limit // 2).astype(int)
    return np.concatenate([best_first[: limit // 2], best_first[rest]])
