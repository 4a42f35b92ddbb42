"""Which parameters the score depends on: permutation importance in a forest fitted to the trials."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.stats import rankdata
from sklearn.tree import ExtraTreeRegressor

from sweepjob.analysis.columns import Column
from sweepjob.api.base import Model
from sweepjob.api.trial import SweepTrial, TrialPhase

MIN_TRIALS = 10
MIN_EXPLAINED = 0.15
"""Below this share of the variance, what the forest has found may well be chance."""

_MAX_TRIALS = 1000
_TREES = 64
_ONE_HOT_LEVELS = 24
_SCORED_PHASES = (TrialPhase.SUCCEEDED, TrialPhase.STOPPED)

Floats = NDArray[np.float64]


class Share(Model):
    name: str
    share: float
    """The shares of all parameters add up to 1."""


class Importance(Model):
    trials: int
    """How many trials it rests on."""
    explained: float | None = None
    """The share of the variance in the scores' ranks that the forest predicts for trials that it has not seen."""
    shares: list[Share] = Field(default_factory=list)
    """Largest first. Empty if there are too few trials, or the forest explains too little."""


def parameter_importance(trials: Sequence[SweepTrial], columns: Sequence[Column]) -> Importance:
    """Scores count by their rank, so that one diverged trial does not decide the answer."""
    random = np.random.default_rng(0)
    scores = {
        row: trial.status.score
        for row, trial in enumerate(trials)
        if trial.status.phase in _SCORED_PHASES and trial.status.score is not None
    }
    rows = random.permutation(list(scores))[:_MAX_TRIALS].tolist()
    varied = [column for column in columns if len({column.cells[row] for row in rows} - {None}) > 1]
    target = _ranks([scores[row] for row in rows])
    if len(rows) < MIN_TRIALS or not varied or not target.any():
        return Importance(trials=len(rows))

    error, *without = _held_out_errors([_encode(column, rows, random) for column in varied], target, random)
    explained = max(0.0, 1 - error / float(target.var()))
    losses = np.maximum(0, np.array(without) - error)
    if explained < MIN_EXPLAINED or not losses.any():
        return Importance(trials=len(rows), explained=explained)
    shares = [Share(name=column.name, share=loss / losses.sum()) for column, loss in zip(varied, losses, strict=True)]
    return Importance(trials=len(rows), explained=explained, shares=sorted(shares, key=lambda each: -each.share))


def _ranks(values: Sequence[float]) -> Floats:
    """Centred on 0. Ties share a rank."""
    return np.asarray(2 * rankdata(values) - len(values) - 1, dtype=np.float64)


def _encode(column: Column, rows: Sequence[int], random: np.random.Generator) -> Floats:
    cells = [column.cells[row] for row in rows]
    active = [cell for cell in cells if cell is not None]
    # An inactive parameter gets some other trial's value. A mark for "absent" would take its parent's credit.
    filled = [active[random.integers(len(active))] if cell is None else cell for cell in cells]
    if column.scale != "category":
        return _ranks([float(cell) for cell in filled])[:, None]
    position = {level: position for position, level in enumerate(column.levels)}
    codes = np.array([position[cell] for cell in filled])
    if len(position) > _ONE_HOT_LEVELS:
        return codes[:, None].astype(np.float64)
    return np.asarray(np.eye(len(position))[codes])


def _held_out_errors(blocks: Sequence[Floats], target: Floats, random: np.random.Generator) -> list[float]:
    """The forest's squared error on trials that its trees did not see: as they are, then with each block shuffled."""
    features = np.hstack(blocks).astype(np.float32)
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    count = len(target)
    predictions, votes = np.zeros((len(blocks) + 1, count)), np.zeros(count)
    for seed in range(_TREES):
        held_out, seen = np.split(random.permutation(count), [count // 4])
        tree = ExtraTreeRegressor(max_features=None, min_samples_leaf=1 + count // 200, random_state=seed)
        tree.fit(features[seen], target[seen])
        variants = np.repeat(features[None, held_out], len(blocks) + 1, axis=0)
        for variant, start, stop in zip(variants[1:], edges, edges[1:], strict=False):
            variant[:, start:stop] = features[random.integers(count, size=len(held_out)), start:stop]
        predictions[:, held_out] += tree.predict(variants.reshape(-1, edges[-1])).reshape(len(variants), -1)
        votes[held_out] += 1
    voted = votes > 0
    errors: list[float] = np.mean((predictions[:, voted] / votes[voted] - target[voted]) ** 2, axis=1).tolist()
    return errors
