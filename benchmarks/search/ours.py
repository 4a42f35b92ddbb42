"""SweepJob's set-ups, run by `sweepjob.simulate`."""

from functools import partial
from typing import Any

import sweepjob
from benchmarks.search.tasks import Finishes, Parameter, Replay, Task
from sweepjob.api.spec import MAX_TRIALS


def _expression(parameter: Parameter) -> dict[str, Any]:
    bounds = {"min": parameter.low, "max": parameter.high}
    if parameter.log:
        return {"type": "qloguniform", "q": 1, **bounds} if parameter.integer else {"type": "loguniform", **bounds}
    return {"type": "steps" if parameter.integer else "uniform", **bounds}


def manifest(task: Task, seed: int, algorithm: str, policy: dict[str, Any] | None, **spec: Any) -> dict[str, Any]:
    return {
        "spec": {
            "objective": {"primaryMetric": "metric", "goal": task.goal},
            "searchSpace": {parameter.name: _expression(parameter) for parameter in task.parameters},
            "sampling": {"algorithm": algorithm, "seed": seed},
            "earlyTermination": policy,
            **spec,
        }
    }


def _run(
    algorithm: str,
    policy: dict[str, Any] | None,
    task: Task,
    seed: int,
    workers: int,
    budget: int,
    *,
    resumes: bool = False,
    start_seconds: int = 0,
) -> Finishes:
    # A trial is seen to have ended a moment after its last report, so the sweep gets one more second.
    timeout = budget * task.epochs // workers + 1
    limits = {"maxTotalTrials": MAX_TRIALS, "maxConcurrentTrials": workers, "timeout": f"{timeout}s"}
    replay = Replay(task)
    sweep = manifest(task, seed, algorithm, policy, limits=limits, trial={"resumes": resumes})
    trials = sweepjob.simulate(sweep, replay.train, start_seconds=start_seconds).trials
    return sorted(
        (round(trial.status.completion_time.timestamp()) * workers, row)
        for trial, row in zip(trials, replay.rows, strict=False)
        if trial.status.phase == "Succeeded" and trial.status.completion_time
    )


_ADAPTIVE = {"type": "adaptive"}
AZURE_MEDIAN = {"type": "median", "delayEvaluation": 5}

OURS = {
    "adaptive": partial(_run, "bayesian", _ADAPTIVE),
    "adaptive-pausing": partial(_run, "bayesian", _ADAPTIVE, resumes=True),
    "adaptive-charged": partial(_run, "bayesian", _ADAPTIVE, start_seconds=1),
    "adaptive-pausing-charged": partial(_run, "bayesian", _ADAPTIVE, resumes=True, start_seconds=1),
    "random-adaptive": partial(_run, "random", _ADAPTIVE),
    "random-asha": partial(_run, "random", {"type": "asha"}),
    "random-bandit": partial(_run, "random", {"type": "bandit", "slackFactor": 0.1, "delayEvaluation": 5}),
    "random-median": partial(_run, "random", AZURE_MEDIAN),
    "random-truncation": partial(
        _run, "random", {"type": "truncation", "truncationPercentage": 20, "delayEvaluation": 5}
    ),
    "random-none": partial(_run, "random", None),
}
