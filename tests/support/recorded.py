"""Simulated sweeps to draw and to replay."""

import math
import random
from datetime import UTC, datetime

from sweepjob import simulate
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepStatus
from sweepjob.local.store import Store

SPACE = {
    "learning_rate": {"type": "loguniform", "min": 1e-5, "max": 1e-1},
    "batch_size": {"type": "choice", "values": [16, 32, 64, 128, 256]},
    "dropout": {"type": "uniform", "min": 0, "max": 0.6},
    "optimizer": {
        "type": "choice",
        "values": [{"name": "adam"}, {"name": "sgd", "momentum": {"type": "uniform", "min": 0.5, "max": 0.99}}],
    },
}


def train(parameters):
    """Accuracy rises over 20 epochs. The highest learning rates turn to NaN, and some large batches crash."""
    noise = random.Random(parameters["dropout"])
    rate = math.log10(parameters["learning_rate"])
    final = 0.95 - 0.07 * (rate + 2.8) ** 2 - 0.5 * (parameters["dropout"] - 0.2) ** 2
    final -= 0.1 * (parameters["optimizer"]["name"] == "sgd")
    for epoch in range(1, 21):
        if parameters["batch_size"] == 256 and parameters["dropout"] > 0.35 and epoch == 3:
            raise MemoryError("out of memory")
        diverged = rate > -1.15 or (rate > -1.4 and epoch > 2)
        yield math.nan if diverged else final * (1 - 0.8 * math.exp(-epoch / 4)) + noise.gauss(0, 0.006)


def sweep(trials, name="resnet", trainer=train, **changes):
    spec = {
        "objective": {"primaryMetric": "accuracy", "goal": "maximize"},
        "searchSpace": SPACE,
        "sampling": {"algorithm": "random", "seed": 1},
        "earlyTermination": {"type": "bandit", "slackFactor": 0.2, "delayEvaluation": 4},
        "limits": {"maxTotalTrials": trials, "maxConcurrentTrials": 4},
    }
    return simulate({"metadata": {"name": name}, "spec": spec | changes}, trainer)


def sweep_of_curves(curves, **changes):
    """One trial for each curve, in that order."""
    spec = {
        "searchSpace": {"row": {"type": "randint", "upper": len(curves)}},
        "sampling": {"algorithm": "random", "initialParameters": [{"row": row} for row in range(len(curves))]},
        "earlyTermination": None,
    }
    return sweep(len(curves), trainer=lambda parameters: curves[parameters["row"]], **spec | changes)


def unstarted(result):
    return SweepResult(sweep=result.sweep.model_copy(update={"status": SweepStatus()}), trials=[])


def store(result, folder):
    """Keeps the result as `sweepjob run` would have, in place of any earlier state of that sweep."""
    job, now = result.sweep, datetime.now(UTC)
    stored = Store(folder, job.metadata.name)
    if not stored.exists():
        stored.path.mkdir(parents=True)
        metadata = job.metadata.model_copy(update={"uid": job.metadata.name, "creation_timestamp": now})
        stored.create(job.model_copy(update={"metadata": metadata}), now.timestamp())
    stored.save(job.status, result.trials, now.timestamp())
    return stored


def while_running(result, trials):
    """The sweep with only its first trials, and yet to end."""
    status = SweepStatus(phase="Running", start_time=result.sweep.status.start_time)
    return SweepResult(sweep=result.sweep.model_copy(update={"status": status}), trials=result.trials[:trials])
