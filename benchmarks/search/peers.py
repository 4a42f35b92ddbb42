"""Other tuners, from their own packages, driven through a replay by workers that each train one epoch a tick."""

import logging
import math
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from benchmarks.search.tasks import Finishes, Replay, Task

REDUCTION_FACTOR = 3


class Tuner(Protocol):
    """Minimises a loss."""

    def ask(self) -> tuple[Any, dict[str, float]]:
        """A new trial, and its parameters."""

    def report(self, trial: Any, losses: list[float]) -> bool:
        """Takes the trial's curve after each epoch, and says whether the trial goes on."""


class Optuna:
    def __init__(self, task: Task, seed: int, *, sampler: str, pruner: str) -> None:
        import optuna

        optuna.logging.set_verbosity(logging.ERROR)
        self._optuna, self._epochs = optuna, task.epochs
        halving: dict[str, Any] = {"min_resource": 1, "reduction_factor": REDUCTION_FACTOR}
        options = {"Median": {}, "SuccessiveHalving": halving, "Hyperband": halving | {"max_resource": task.epochs}}
        self._study = optuna.create_study(
            study_name=str(seed),  # Hyperband's brackets are a hash of the name.
            sampler=getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed),
            pruner=getattr(optuna.pruners, f"{pruner}Pruner")(**options[pruner]),
        )
        kinds = {False: optuna.distributions.FloatDistribution, True: optuna.distributions.IntDistribution}
        self._space = {p.name: kinds[p.integer](p.low, p.high, log=p.log) for p in task.parameters}

    def ask(self) -> tuple[Any, dict[str, float]]:
        trial = self._study.ask(self._space)
        return trial, trial.params

    def report(self, trial: Any, losses: list[float]) -> bool:
        trial.report(losses[-1], len(losses))
        if len(losses) == self._epochs:
            self._study.tell(trial, min(losses))
        elif trial.should_prune():
            self._study.tell(trial, state=self._optuna.trial.TrialState.PRUNED)
        else:
            return True
        return False


class SyneTuneCqr:
    def __init__(self, task: Task, seed: int) -> None:
        from syne_tune import config_space
        from syne_tune.optimizer.baselines import ASHACQR

        np.random.seed(seed)
        space = {}
        for p in task.parameters:
            domain = getattr(config_space, ("log" if p.log else "") + ("randint" if p.integer else "uniform"))
            space[p.name] = domain(int(p.low), int(p.high)) if p.integer else domain(p.low, p.high)
        self._scheduler = ASHACQR(space, metric="loss", time_attr="epoch", max_t=task.epochs, random_seed=seed)
        self._trials = 0

    def ask(self) -> tuple[Any, dict[str, float]]:
        self._trials += 1
        trial = SimpleNamespace(trial_id=self._trials, config=self._scheduler.suggest().config)
        self._scheduler.on_trial_add(trial)
        return trial, trial.config

    def report(self, trial: Any, losses: list[float]) -> bool:
        return bool(self._scheduler.on_trial_result(trial, {"loss": losses[-1], "epoch": len(losses)}) == "CONTINUE")


class RayAsha:
    """With random search, as Ray Tune pairs it by default."""

    def __init__(self, task: Task, seed: int) -> None:
        from ray.tune.schedulers import ASHAScheduler

        self._scheduler: Any = ASHAScheduler(metric="loss", mode="min", max_t=task.epochs)
        self._parameters, self._rng, self._trials = task.parameters, np.random.default_rng(seed), 0

    def ask(self) -> tuple[Any, dict[str, float]]:
        self._trials += 1
        trial = SimpleNamespace(trial_id=str(self._trials))
        self._scheduler.on_trial_add(None, trial)
        return trial, {p.name: p.value(self._rng.random()) for p in self._parameters}

    def report(self, trial: Any, losses: list[float]) -> bool:
        result = {"loss": losses[-1], "training_iteration": len(losses)}
        return bool(self._scheduler.on_trial_result(None, trial, result) == "CONTINUE")


def _run(
    make: Callable[[Task, int], Tuner], task: Task, seed: int, workers: int, budget: int, *, best_so_far: bool = False
) -> Finishes:
    tuner, replay = make(task, seed), Replay(task)
    # Not every peer takes NaN, so a diverged run reports a loss that is merely bad.
    diverged = float(np.nanquantile(-task.sign * task.curves, 0.99))
    slots: list[tuple[Any, Iterator[float], list[float], int]] = []
    finishes, spent = [], 0
    while spent < budget * task.epochs:
        while len(slots) < workers:
            trial, parameters = tuner.ask()
            slots.append((trial, replay.train(parameters), [], replay.rows[-1]))
        spent += workers
        for _, curve, losses, row in slots:
            value = next(curve)
            loss = -task.sign * value if math.isfinite(value) else diverged
            losses.append(min([loss, *losses]) if best_so_far else loss)
            if len(losses) == task.epochs:
                finishes.append((spent, row))
        slots = [slot for slot in slots if tuner.report(slot[0], slot[2])]
    return finishes


PEERS = {
    "optuna-default": partial(_run, partial(Optuna, sampler="TPE", pruner="Median")),
    "optuna-tpe-hyperband": partial(_run, partial(Optuna, sampler="TPE", pruner="Hyperband")),
    "optuna-tpe-halving": partial(_run, partial(Optuna, sampler="TPE", pruner="SuccessiveHalving")),
    "optuna-random-halving": partial(_run, partial(Optuna, sampler="Random", pruner="SuccessiveHalving")),
    "ray-asha": partial(_run, RayAsha),
    "syne-tune-cqr": partial(_run, SyneTuneCqr),
}
# Scripts report each epoch's loss, but regret goes by a run's best epoch. These are told the lowest loss so far.
PEERS |= {
    f"{name}-best": partial(PEERS[name], best_so_far=True) for name in ("optuna-tpe-halving", "optuna-random-halving")
}
