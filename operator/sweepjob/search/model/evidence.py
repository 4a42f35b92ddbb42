"""Reads a sweep's history as numbers that a Gaussian process can fit."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sweepjob.search.history import Observation
from sweepjob.search.model import Array

_PEERS = 200
_RANK_FLOOR = 0.02
_GAP_FLOOR = 0.3
_WORST_GAP = 3


def final_scores(observations: Sequence[Observation]) -> Array:
    """How good each trial is, as far as anyone knows: -inf if it came to nothing, NaN if it has yet to tell.

    A stopped or paused trial counts at the score that it reached, which puts it below those that overtook it.
    """
    return np.array([_score(observation) for observation in observations])


def _score(observation: Observation) -> float:
    if observation.state == "failed":
        return -math.inf
    if observation.score is None:
        return -math.inf if observation.intervals else math.nan
    return observation.score


def project_running(scores: Array, observations: Sequence[Observation], running: Sequence[int]) -> Array:
    """Credits a running trial with the final score of the earlier trial that held its rank at the same interval."""
    projected = scores.copy()
    peers = [o for o in observations[-_PEERS:] if o.state in ("complete", "stopped", "paused") and o.score is not None]
    for row in running:
        curve = observations[row].curve
        reached = observations[row].intervals
        if not (math.isfinite(scores[row]) and 0 < reached <= len(curve) and math.isfinite(curve[-1])):
            continue
        if further := [peer for peer in peers if len(peer.curve) > reached]:
            behind = sum(not peer.curve[reached - 1] >= curve[-1] for peer in further)
            finals = sorted(map(_score, further))
            projected[row] = max(scores[row], finals[behind - 1]) if behind else scores[row]
    return projected


def targets(scores: Array, whole_share: float) -> Array:
    """The scores on a scale with unit variance that spreads out the best ones and bunches up the bad.

    Gaps to the best score keep the shape of a smooth optimum, but say little of trials cut short at different
    lengths. So gaps count by the share of trials that ran their whole course, and ranks count for the rest.
    """
    ordered = np.sort(scores)
    below = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (2 * len(scores))
    by_rank = _standardized(-np.log(1 - below + _RANK_FLOOR))
    best, middle = ordered[-1] / 2, ordered[len(ordered) // 2] / 2  # Halved, so that no gap overflows.
    if not -math.inf < middle < best:
        return by_rank
    with np.errstate(over="ignore"):
        by_gap = _standardized(-np.log(np.minimum((best - scores / 2) / (best - middle), _WORST_GAP) + _GAP_FLOOR))
    return _standardized((1 - whole_share) * by_rank + whole_share * by_gap)


def _standardized(values: Array) -> Array:
    return np.asarray((values - values.mean()) / max(values.std(), 1e-6))


def thinned(values: Array, limit: int) -> NDArray[np.int_]:
    """At most `limit` positions, the highest values first: half are the very best, and half span the rest."""
    best_first = np.argsort(-values, kind="stable")
    if len(values) <= limit:
        return best_first
    rest = np.linspace(limit // 2, len(values) - 1, limit - limit // 2).astype(int)
    return np.concatenate([best_first[: limit // 2], best_first[rest]])
