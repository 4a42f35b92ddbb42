"""Compares SweepJob's search with other tuners on recorded learning curves: `python -m benchmarks.search`."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from benchmarks.search.figures import Array, Regrets, compare, mean_regret, regret_curve
from benchmarks.search.ours import OURS
from benchmarks.search.peers import PEERS
from benchmarks.search.tasks import Task, load_tasks

METHODS = OURS | PEERS
BASELINE = "optuna-default"
HEADLINE = ["adaptive", "adaptive-pausing"]
PLOTTED = [*HEADLINE, BASELINE, "optuna-random-halving", "optuna-tpe-halving", "syne-tune-cqr"]


@dataclass
class Runs:
    """Keeps each run in a file, so that the benchmark can be interrupted, or shared among processes."""

    folder: Path
    workers: int
    budget: int

    def of_tasks(self, method: str, tasks: Sequence[Task], seeds: int, share_seeds: bool) -> Regrets:
        regrets: dict[str, list[Array]] = defaultdict(list)
        family_sizes = Counter(task.family for task in tasks)
        for task in tasks:
            count = math.ceil(seeds / family_sizes[task.family]) if share_seeds else seeds
            first = count * len(regrets[task.family]) if share_seeds else 0
            regrets[task.family].append(np.array([self._run(method, task, first + seed) for seed in range(count)]))
        return regrets

    def _run(self, method: str, task: Task, seed: int) -> Array:
        path = self.folder / f"{method}_{task.name}_{self.workers}x{self.budget}_{seed}.json"
        # No method knows its budget, so a longer run holds every shorter one.
        for longer in self.folder.glob(f"{method}_{task.name}_{self.workers}x*_{seed}.json"):
            if int(longer.stem.split("_")[-2].split("x")[1]) > self.budget:
                path = longer
        if not path.exists():
            click.echo(path.stem, err=True)
            path.write_text(json.dumps({"finished": METHODS[method](task, seed, self.workers, self.budget)}))
        return regret_curve(task, json.loads(path.read_text())["finished"], self.budget)


def print_table(title: str, families: Iterable[str], rows: Mapping[str, Sequence[object]]) -> None:
    header = [title, *families, "all"]
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    click.echo("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n")


def plot(regrets: Mapping[str, Regrets], budget: int, path: Path) -> None:
    from matplotlib.figure import Figure

    families = list(regrets["adaptive"])
    figure = Figure(figsize=(2.6 * len(families), 3.4), layout="constrained")
    for axes, family in zip(figure.subplots(1, len(families), sharey=True, squeeze=False)[0], families, strict=True):
        for method in filter(regrets.__contains__, PLOTTED):
            curve = mean_regret(regrets[method][family])
            axes.plot(np.linspace(0, budget, len(curve)), curve, label=method, lw=2.5 if method in OURS else 1.2)
        axes.set(title=family, yscale="log", xlim=(0, budget))
        axes.grid(alpha=0.3)
    figure.supxlabel("Epochs spent, in full trainings")
    figure.supylabel("Mean regret")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(PLOTTED), frameon=False)
    figure.savefig(path, dpi=110)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--curves", multiple=True, type=click.Path(True, file_okay=False, path_type=Path), help="More tasks.")
@click.option("--part", type=click.Choice(["reported", "tuning", "surrogate"]), default="reported")
@click.option("--method", "methods", multiple=True, type=click.Choice(list(METHODS)), help="If unset, all.")
@click.option("--seeds", default=20, help="For each task.")
@click.option("--share-seeds", is_flag=True, help="Divide the seeds among a family's tasks.")
@click.option("--workers", default=4)
@click.option("--budget", default=30, help="In full trainings.")
@click.option("--runs", type=click.Path(path_type=Path), default=".sweepjob/benchmark", help="Empty it after a change.")
@click.option("--plot", "plot_path", type=click.Path(path_type=Path), help="Where to draw the regret curves.")
def main(
    curves: Sequence[Path],
    part: str,
    methods: Sequence[str],
    seeds: int,
    share_seeds: bool,
    workers: int,
    budget: int,
    runs: Path,
    plot_path: Path | None,
) -> None:
    tasks = [task for task in load_tasks(*curves) if task.part == part]
    if not tasks:
        raise click.UsageError(f"no task belongs to the {part} part: name a folder of them with --curves")
    methods = list(dict.fromkeys(["adaptive", BASELINE, *(methods or METHODS)]))
    runs.mkdir(parents=True, exist_ok=True)
    store = Runs(runs, workers, budget)
    regrets = {method: store.of_tasks(method, tasks, seeds, share_seeds) for method in methods}

    families = regrets[BASELINE]
    over_baseline = {method: compare(regrets[method], regrets[BASELINE]) for method in methods if method != BASELINE}
    print_table(f"Speed-up over {BASELINE}", families, over_baseline)
    for ours in filter(regrets.__contains__, HEADLINE):
        over_peers = {peer: compare(regrets[ours], regrets[peer]) for peer in methods if peer in PEERS}
        print_table(f"Speed-up of {ours} over", families, over_peers)
    finals = {method: [mean_regret(runs)[-1] for runs in regrets[method].values()] for method in methods}
    rounded = {method: [f"{value:.3f}" for value in (*values, np.mean(values))] for method, values in finals.items()}
    print_table("Final regret", families, rounded)
    if plot_path:
        plot(regrets, budget, plot_path)


if __name__ == "__main__":
    main()
