"""Records the learning curves in `curves/`: `python -m benchmarks.search.record [TASK ...]`."""

import json
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.search import trainers
from benchmarks.search.tasks import OWN_CURVES, Parameter

ROWS = 800


class Recipe(NamedTuple):
    train: Callable[[trainers.Config, np.random.Generator], Iterator[float]]
    metric: str
    data: str
    parameters: list[Parameter]


_DIGITS = "UCI optical digits (Alpaydin and Kaynak, CC BY 4.0) as scikit-learn ships it, with added noise"
_FRIEDMAN = "Friedman's first regression problem, generated"
_MOMENTUM = Parameter("momentum", 0, 0.97)
_DECAY = Parameter("weight_decay", 1e-6, 0.1, log=True)
_WIDTH = Parameter("width", 8, 128, log=True, integer=True)

RECIPES = {
    "digits-classifier": Recipe(
        trainers.digits_classifier,
        "validation accuracy",
        _DIGITS,
        [
            Parameter("learning_rate", 1e-3, 3, log=True),
            Parameter("batch_size", 24, 200, log=True, integer=True),
            Parameter("dropout", 0, 0.8),
            _MOMENTUM,
            _DECAY,
            _WIDTH,
        ],
    ),
    "digits-denoiser": Recipe(
        trainers.digits_denoiser,
        "validation RMSE",
        _DIGITS,
        [
            Parameter("learning_rate", 1e-4, 0.3, log=True),
            Parameter("batch_size", 48, 350, log=True, integer=True),
            Parameter("beta2", 0.8, 0.999),
            Parameter("init_scale", 0.03, 3, log=True),
            _MOMENTUM,
            _DECAY,
            _WIDTH,
        ],
    ),
    "friedman-network": Recipe(
        trainers.friedman_network,
        "validation RMSE",
        _FRIEDMAN,
        [
            Parameter("learning_rate", 1e-3, 1, log=True),
            Parameter("batch_size", 12, 100, log=True, integer=True),
            Parameter("init_scale", 0.03, 3, log=True),
            _MOMENTUM,
            _DECAY,
            _WIDTH,
        ],
    ),
    "text-model": Recipe(
        trainers.text_model,
        "validation cross-entropy",
        "the Python language reference (PSF licence) as the standard library ships it",
        [
            Parameter("learning_rate", 3e-4, 0.3, log=True),
            Parameter("batch_size", 100, 500, log=True, integer=True),
            Parameter("beta2", 0.8, 0.999),
            Parameter("dropout", 0, 0.8),
            Parameter("warmup", 0.02, 0.3),
            _MOMENTUM,
            _DECAY,
            _WIDTH,
        ],
    ),
    "friedman-boosting": Recipe(
        trainers.friedman_boosting,
        "validation RMSE",
        _FRIEDMAN,
        [
            Parameter("learning_rate", 0.005, 1, log=True),
            Parameter("max_depth", 1, 7, integer=True),
            Parameter("max_features", 0.1, 1),
            Parameter("min_samples_leaf", 1, 50, log=True, integer=True),
            Parameter("subsample", 0.2, 1),
        ],
    ),
    "matrix-completion": Recipe(
        trainers.matrix_completion,
        "validation RMSE",
        "a generated matrix of rank 6",
        [
            Parameter("learning_rate", 5e-4, 0.1, log=True),
            Parameter("init_scale", 1e-4, 1, log=True),
            Parameter("rank", 2, 40, log=True, integer=True),
            Parameter("weight_decay", 1e-3, 10, log=True),
            _MOMENTUM,
        ],
    ),
}


def record(name: str) -> None:
    recipe, rng = RECIPES[name], np.random.default_rng(0)
    configs = [{p.name: p.value(rng.random()) for p in recipe.parameters} for _ in range(ROWS)]
    with np.errstate(all="ignore"):
        curves = np.array([list(recipe.train(config, rng)) for config in configs], np.float32)
    curves[~np.isfinite(curves)] = np.nan
    np.savez_compressed(OWN_CURVES / name, configs=[list(config.values()) for config in configs], curves=curves)
    description = {
        "family": name,
        "kind": "measured",
        "goal": "maximize" if "accuracy" in recipe.metric else "minimize",
        "metric": recipe.metric,
        "credit": f"Trained on {recipe.data}",
        "parameters": [
            {"name": p.name, "low": p.low, "high": p.high, "log": p.log, "int": p.integer} for p in recipe.parameters
        ],
    }
    (OWN_CURVES / f"{name}.json").write_text(json.dumps(description, indent=1) + "\n")


if __name__ == "__main__":
    for task in sys.argv[1:] or RECIPES:
        record(task)
