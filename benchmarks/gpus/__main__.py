"""What a sweep costs a GPU, on the cluster that `make cluster` starts: `python -m benchmarks.gpus`.

SweepJob runs with workers, and with a Job for each trial. The peers are a bare Indexed Job and, if it is installed
there, Kubeflow Katib. All get the same draws, and run no more trainers at once than there are cores. Each ratio is the
first contestant's figure over the other's.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks import local
from benchmarks.gpus import footprint
from benchmarks.gpus.contestants import CONTESTANTS, MEDIAN, Contestant, Jobs, Katib, Workers, Workload
from benchmarks.gpus.runs import Run, run
from benchmarks.trainers import journal
from hack.paths import ROOT
from tests.support.clusters import GPUS, LocalCluster
from tests.support.kube import Kube
from tests.support.waiting import eventually

WITH_TORCH = Path(".tools/frameworks/lightning")


@dataclass
class Bench:
    admin: Kube
    contestants: Mapping[str, Contestant]
    seed: int
    trials: int | None

    def workload(self, trainer: str, trials: int, **more: Any) -> Workload:
        return Workload(trainer, self.trials or trials, self.seed, **more)

    def race(self, workload: Workload) -> dict[str, Run]:
        click.echo(f"{workload.trainer}: {workload.trials} trials, {workload.slots} at a time")
        runs = {}
        for name, contestant in self.contestants.items():
            if contestant.can_run(workload):
                runs[name] = run(self.admin, contestant, workload)
                click.echo(f"  {name} took {runs[name].seconds:.1f} s. {runs[name].status.get('preloading', '')}")
        return runs


def compare(title: str, runs: Mapping[str, Run], measure: Callable[[Run], float | None]) -> None:
    values = [(name, value) for name, each in runs.items() if (value := measure(each))]
    if values:
        (first, ours), *others = values
        peers = "".join(f"; {name} {value:.4g} (ratio {ours / value:.2f})" for name, value in others)
        click.echo(f"  {title}: {first} {ours:.4g}{peers}")


def handover(bench: Bench) -> None:
    runs = bench.race(bench.workload("sleep", 16))
    compare("Median seconds from a trial's exit to the next one's first line", runs, lambda each: each.idle_seconds)
    compare("Seconds from apply to the first code", runs, lambda each: each.moments("began")[0] - each.applied_at)
    compare("API writes a trial", runs, lambda each: each.writes.total() / each.workload.trials)


def _short_trials(bench: Bench, workload: Workload) -> None:
    runs = bench.race(workload)
    compare("Trials an hour, from apply to the end", runs, lambda each: 3600 * workload.trials / each.seconds)
    compare("Trials an hour in the second half", runs, lambda each: 3600 * each.late_trials_a_second)
    compare("Median seconds in the trainer", runs, lambda each: each.trainer_seconds)


def torch(bench: Bench) -> None:
    python = ROOT / WITH_TORCH / "bin" / "python"
    if not python.exists():
        raise click.ClickException(f"PyTorch is missing: run `make {WITH_TORCH}/.installed`")
    local.warm_up([str(python), str(local.TRAINERS / "perceptron.py")])
    (libraries,) = (ROOT / WITH_TORCH).resolve().glob("lib/*/site-packages")
    _short_trials(bench, bench.workload("torch", 60, libraries=libraries, imports="import torch"))


def scipy(bench: Bench) -> None:
    _short_trials(bench, bench.workload("scipy", 60, imports="import scipy.optimize"))


def digits(bench: Bench) -> None:
    imports = "import sklearn.datasets, sklearn.model_selection, sklearn.neural_network"
    runs = bench.race(bench.workload("digits", 40, policy=MEDIAN, metric="accuracy", goal="maximize", imports=imports))
    compare("GPU-seconds", runs, lambda each: each.gpu_seconds)
    compare("Trials that ran to their end", runs, lambda each: len(each.moments("ended")))
    compare("Best score", runs, lambda each: each.best_score)


def worker(bench: Bench) -> None:
    def measure(path: Path) -> None:
        (trainer,) = eventually(lambda: journal.read(path, "steady"), timeout=120)
        time.sleep(3)
        processes = footprint.beside(trainer, seconds=20)
        total = footprint.Footprint("in all", *(sum(each[field] for each in processes) for field in (1, 2)))
        for each in (*processes, total):
            click.echo(f"  {each.megabytes:5.1f} MB, {each.cores:.2%} of a core: {each.command[:100]}")

    click.echo("A worker's own processes, beside one trial that reports every second")
    run(bench.admin, Workers(bench.admin), Workload("steady", 1, bench.seed, slots=1), measure)


def losers(bench: Bench) -> None:
    workload = bench.workload("lose", 101, policy={"type": "bandit", "slackAmount": 0}, slots=GPUS)
    delays = run(bench.admin, Jobs(bench.admin), workload).seconds_from_losing()
    for event, seconds in zip(("its Job's deletion", "the trainer's death"), map(sorted, delays), strict=True):
        p99 = seconds[round(0.99 * len(seconds)) - 1]
        click.echo(f"Seconds from a losing report to {event}: median {median(seconds):.3f}, p99 {p99:.3f}")


PARTS = {part.__name__: part for part in (handover, torch, scipy, digits, worker, losers)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--contestant", "-c", "names", multiple=True, type=click.Choice(list(CONTESTANTS)), help="If unset, all.")
@click.option("--trials", type=click.IntRange(min=2 * GPUS), help="In place of each part's own number.")
@click.option("--seed", default=1, show_default=True)
def main(parts: Sequence[str], names: Sequence[str], trials: int | None, seed: int) -> None:
    cluster = LocalCluster()
    admin = cluster.admin
    has_katib = admin.exists("CustomResourceDefinition", "experiments.kubeflow.org")
    present = [name for name, kind in CONTESTANTS.items() if has_katib or not issubclass(kind, Katib)]
    if not set(names) <= set(present):
        raise click.UsageError("Katib is not installed on the cluster")
    bench = Bench(admin, {name: CONTESTANTS[name](admin) for name in names or present}, seed, trials)
    with cluster.turn(alone=True):
        for part in parts or PARTS:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
