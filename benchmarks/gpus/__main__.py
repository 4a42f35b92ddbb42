"""What a sweep costs a GPU, on the cluster that `make cluster` starts: `python -m benchmarks.gpus`.

The peers are a bare Indexed Job and, if it is installed there, Kubeflow Katib.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

import click

from benchmarks.gpus.contestants import MEDIAN, BareJob, Contestant, Katib, SweepJob, Workload
from benchmarks.gpus.runs import Run, run
from tests.support.clusters import LocalCluster
from tests.support.kube import Kube

SHORT_TRIALS = Workload("sleep", 32)
REAL_SWEEP = Workload("digits", 40, MEDIAN)
LOSERS = Workload("lose", 101, {"type": "bandit", "slackAmount": 0})


def race(admin: Kube, contestants: Sequence[Contestant], workload: Workload, seed: int) -> dict[str, Run]:
    return {type(contestant).__name__: run(admin, contestant, workload, seed) for contestant in contestants}


def compare(title: str, runs: Mapping[str, Run], measure: Callable[[Run], float | None]) -> None:
    values = {name: value for name, each in runs.items() if (value := measure(each))}
    ours = values.pop("SweepJob")
    peers = "".join(f"; {name} {value:.4g} (ratio {ours / value:.2f})" for name, value in values.items())
    click.echo(f"{title}: SweepJob {ours:.4g}{peers}")


def handover(admin: Kube, tuners: Sequence[Contestant], seed: int) -> None:
    runs = race(admin, [*tuners, BareJob(admin)], SHORT_TRIALS, seed)
    compare("Median seconds that a GPU idles between trials", runs, lambda each: each.idle_seconds)
    compare("Seconds from apply to the first code", runs, lambda each: each.moments("began")[0] - each.applied_at)
    compare("API writes a trial", runs, lambda each: each.writes.total() / SHORT_TRIALS.trials)
    click.echo(f"  SweepJob's writes in all: {dict(runs['SweepJob'].writes)}")


def sweep(admin: Kube, tuners: Sequence[Contestant], seed: int) -> None:
    runs = race(admin, tuners, REAL_SWEEP, seed)
    compare("Seconds for the digits sweep", runs, lambda each: each.finished_at - each.applied_at)
    compare("Its GPU-seconds", runs, lambda each: each.gpu_seconds)
    compare("Its trials that ran to their end", runs, lambda each: len(each.moments("ended")))
    compare("Its best score", runs, lambda each: each.best_score)


def losers(admin: Kube, tuners: Sequence[Contestant], seed: int) -> None:
    delays = run(admin, SweepJob(admin), LOSERS, seed).seconds_from_losing()
    for event, seconds in zip(("its Job's deletion", "the trainer's death"), map(sorted, delays), strict=True):
        p99 = seconds[round(0.99 * len(seconds)) - 1]
        click.echo(f"Seconds from a losing report to {event}: median {median(seconds):.3f}, p99 {p99:.3f}")


PARTS = {part.__name__: part for part in (handover, sweep, losers)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=1, show_default=True)
@click.option("--katib/--no-katib", "with_katib", default=True, help="Leave Katib out even if it is installed.")
def main(parts: Sequence[str], seed: int, with_katib: bool) -> None:
    cluster = LocalCluster()
    admin = cluster.admin
    tuners: list[Contestant] = [SweepJob(admin)]
    if with_katib and admin.exists("CustomResourceDefinition", "experiments.kubeflow.org"):
        tuners.append(Katib(admin))
    with cluster.turn(alone=True):
        for part in parts or PARTS:
            PARTS[part](admin, tuners, seed)


if __name__ == "__main__":
    main()
