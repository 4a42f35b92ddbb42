"""CPU time and memory of one proposal and of one verdict, by sweep size: `python -m benchmarks.search.latency`."""

import math
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click

import sweepjob
from sweepjob.api.base import Parameters
from sweepjob.api.result import SweepResult
from sweepjob.engine import attempts, events
from sweepjob.engine.planner import advance
from sweepjob.engine.sweep import Sweep
from sweepjob.metrics.report import Report

NAMES = "abcdefgh"
REPEATS = 7


def score(parameters: Parameters) -> float:
    return -sum((parameters[name] - 0.1 * rank) ** 2 * rank for rank, name in enumerate(NAMES, 1))


def curve(parameters: Parameters) -> Iterator[float]:
    return (score(parameters) - math.exp(-epoch / 5) for epoch in range(20))


def finished_sweep(trials: int, train: Callable[[Parameters], Any], **spec: Any) -> SweepResult:
    common = {
        "objective": {"primaryMetric": "score", "goal": "maximize"},
        "searchSpace": {name: {"type": "uniform", "min": 0, "max": 1} for name in NAMES},
        "sampling": {"algorithm": "random", "seed": 0},
        "limits": {"maxTotalTrials": trials, "maxConcurrentTrials": 50},
    }
    return sweepjob.simulate({"spec": common | spec}, train)


def restarted(result: SweepResult, algorithm: str) -> Sweep:
    spec = result.sweep.spec
    sampling = spec.sampling.model_copy(update={"algorithm": algorithm})
    return Sweep(
        result.sweep.model_copy(update={"spec": spec.model_copy(update={"sampling": sampling})}), result.trials
    )


def milliseconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def proposal_costs(result: SweepResult) -> tuple[float, float]:
    """Milliseconds and peak megabytes. Each proposal is the first after a restart, so that no cache helps it."""
    times = [milliseconds(restarted(result, "bayesian").prepare_draw()) for _ in range(REPEATS)]
    draw = restarted(result, "bayesian").prepare_draw()
    tracemalloc.start()
    draw()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(times), peak / 1e6


def verdict_milliseconds(result: SweepResult) -> float:
    """From a new trial's first report, where it has the most peers, to the plan that follows."""
    sweep, times = restarted(result, "random"), []
    for _ in range(REPEATS):
        trial = sweep.add_trial(sweep.prepare_draw()())
        assert trial is not None
        report = partial(
            attempts.reported, sweep, trial, events.Reported([Report({"score": next(curve(trial.parameters))})]), 0
        )
        times.append(milliseconds(report) + milliseconds(partial(advance, sweep, 0)))
    return statistics.median(times)


def optuna_milliseconds(result: SweepResult) -> float:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, Any] = {name: optuna.distributions.FloatDistribution(0, 1) for name in NAMES}
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.GPSampler(seed=0))
    study.add_trials(
        optuna.trial.create_trial(params=trial.spec.parameters, distributions=space, value=trial.status.score)
        for trial in result.trials
    )

    def propose() -> None:
        trial = study.ask(space)
        study.tell(trial, score(trial.params))

    # Its first proposal imports torch and fits from scratch, so the quickest counts.
    return min(milliseconds(propose) for _ in range(3))


@click.command(help=__doc__)
@click.option("--optuna", "with_optuna", is_flag=True, help="Also time Optuna's GPSampler, which needs torch.")
def main(with_optuna: bool) -> None:
    for trials in (100, 1000, 10_000):
        whole = finished_sweep(trials, lambda parameters: [score(parameters)])
        cut_short = finished_sweep(trials, curve, earlyTermination={"type": "adaptive"}, trial={"resumes": True})
        line = f"{trials} trials: verdict {verdict_milliseconds(cut_short):.2f} ms"
        for name, result in (("whole runs", whole), ("adaptive", cut_short)):
            line += ", proposal after {} {:.0f} ms in {:.1f} MB".format(name, *proposal_costs(result))
        if with_optuna and trials <= 1000:
            line += f", Optuna's GP {optuna_milliseconds(whole):.0f} ms"
        click.echo(line)


if __name__ == "__main__":
    main()
