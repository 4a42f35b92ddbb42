"""Tunes the denoiser in one process until it is interrupted, with the settings in the file `given`."""

import json
from pathlib import Path

import optuna

from denoiser import train

given = json.loads(Path("given").read_text())


def suggest(trial: optuna.Trial) -> dict[str, float]:
    return {
        name: (trial.suggest_int if is_integer else trial.suggest_float)(name, low, high, log=log)
        for name, low, high, log, is_integer in given["space"]
    }


def objective(trial: optuna.Trial) -> float:
    lowest = float("inf")
    for epoch, error in enumerate(train(suggest(trial)), 1):
        lowest = min(lowest, error)
        trial.report(lowest, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return lowest


optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(
    sampler=getattr(optuna.samplers, f"{given['sampler']}Sampler")(seed=given["seed"]),
    pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
)
study.optimize(objective, n_jobs=given["at_once"])
