"""Tuners that train the denoiser on this machine, with the same code, search space and cores."""

import json
import os
from contextlib import AbstractContextManager
from functools import partial

from benchmarks import local
from benchmarks.search.ours import manifest
from benchmarks.search.tasks import OWN_CURVES, Task
from sweepjob.api.spec import MAX_TRIALS

TASK = Task(OWN_CURVES / "digits-denoiser.json")
"""Gives the search space. It is among the tasks that the adaptive policy was not tuned on."""
CORES = os.process_cpu_count() or 1
_ONE_THREAD = {"OMP_NUM_THREADS": "1"}
"""The model is too small to gain from more."""


def _sweepjob(python: str, seed: int) -> AbstractContextManager[local.Process]:
    limits = {"maxTotalTrials": MAX_TRIALS, "maxConcurrentTrials": CORES}
    spec = manifest(TASK, seed, "bayesian", {"type": "adaptive"}, limits=limits)["spec"]
    spec["objective"]["primaryMetric"] = "error"
    return local.sweeping(spec, [python, str(local.TRAINERS / "denoiser.py")], **_ONE_THREAD)


def _peer(script: str, python: str, seed: int, **settings: object) -> AbstractContextManager[local.Process]:
    given = {"space": TASK.parameters, "epochs": TASK.epochs, "seed": seed, **settings}
    return local.started([python, str(local.TRAINERS / script)], json.dumps(given), **_ONE_THREAD)


OURS = "sweepjob"
CONTESTANTS = {
    OURS: _sweepjob,
    "optuna": partial(_peer, "with_optuna.py", sampler="TPE", at_once=1),
    "optuna-threads": partial(_peer, "with_optuna.py", sampler="TPE", at_once=CORES),
    "optuna-random": partial(_peer, "with_optuna.py", sampler="Random", at_once=1),
    "ray": partial(_peer, "with_ray.py", at_once=CORES),
}
