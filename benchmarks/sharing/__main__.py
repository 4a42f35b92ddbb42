"""How trials share a GPU or this machine's cores, through `sweepjob run`: `python -m benchmarks.sharing`.

`throughput` compares values of `trialsEach`. A run's clock starts with its first epoch, and its first third is left
out, as is the first half of a run of `auto`, which lasts three times as long. `starts` compares fresh and forked
trials. `memory` stops trials one by one, and watches the GPU's memory.
"""

import shutil
import subprocess
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from benchmarks import local
from benchmarks.sharing import progress
from benchmarks.sharing.workloads import WORKLOADS, Trainer
from benchmarks.trainers.journal import Entry
from sweepjob.api.result import SweepResult

_STARTS = {"fresh": ("0", 4), "forked": ("1", 12)}
"""The value of SWEEP_PRELOAD, and how many starts to watch. The later half counts."""
_ENDLESS = 10**6
_RELEASE_SECONDS = 3


class Run(NamedTuple):
    epochs: list[Entry]
    until: float
    result: SweepResult

    def last(self, share: float) -> tuple[float, float]:
        return self.until - share * (self.until - self.epochs[0].time), self.until

    def remarks(self) -> str:
        reruns = sum(trial.status.attempt - 1 for trial in self.result.trials)
        failures = [trial.status.reason for trial in self.result.trials if trial.status.phase == "Failed"]
        return f"{len(self.result.trials)} trials, {reruns} reruns, failures {failures}"


def _run(trainer: Trainer, trials_each: int | str, seconds: float) -> Run:
    with trainer.sweeping(trials_each, trainer.workload.epochs) as process:
        process.wait_until(lambda: process.entries("epoch"))
        time.sleep(seconds)
        # The run alone gives every size its worth.
        sizes = set(trainer.workload.sizes) if trials_each == 1 else set()
        process.wait_until(lambda: sizes <= {e.facts["size"] for e in process.entries("epoch") if e.facts["number"]})
        until = time.time()
        return Run(process.entries("epoch"), until, process.sweep().result())


def throughput(trainer: Trainer, seconds: float) -> None:
    alone = _run(trainer, 1, seconds)
    worth = progress.worth_by_size(alone.epochs)

    def rate(title: str, run: Run, share: float) -> float:
        value = progress.rate(run.epochs, worth, *run.last(share))
        crowd = progress.crowd(run.epochs, *run.last(share))
        click.echo(f"  {title}: {value:.2f} s of training a second, {crowd:.1f} training at once; {run.remarks()}")
        return value

    one = rate("1", alone, 2 / 3)
    best = max(one, *(rate(str(crowd), _run(trainer, crowd, seconds), 2 / 3) for crowd in trainer.workload.crowds))
    run = _run(trainer, "auto", 3 * seconds)
    auto, learning = rate("auto", run, 1 / 2), rate("auto from its start", run, 1)
    click.echo(f"  auto ended at {run.result.sweep.status.workers.trials_each}")
    click.echo(f"  auto over the best fixed value: {auto / best:.2f} ({learning / best:.2f} from its start)")
    click.echo(f"  auto over 1: {auto / one:.2f} ({learning / one:.2f} from its start)")


def starts(trainer: Trainer, _: float) -> None:
    for kind, (preload, count) in _STARTS.items():
        with trainer.sweeping(1, epochs=1, SWEEP_PRELOAD=preload) as process:
            process.wait_until(lambda count=count: len(process.entries("epoch")) >= count)
            epochs, preloading = process.entries("epoch")[count // 2 - 1 :], process.sweep().status().preloading
        gap = median(later.time - later.facts["seconds"] - earlier.time for earlier, later in pairwise(epochs))
        click.echo(f"  {kind}: {gap:.2f} s from one trial's last step to the next one's first. {preloading or ''}")


def memory(trainer: Trainer, _: float) -> None:
    trials = len(trainer.workload.sizes)
    click.echo(f"  before the sweep: {_gpu_memory()}")
    with trainer.sweeping(trials, _ENDLESS, trials) as process:
        process.wait_until(lambda: len({epoch.trial for epoch in process.entries("epoch")}) == trials)
        click.echo(f"  with {trials} trials: {_gpu_memory()}")
        for index in range(trials):
            process.sweep().stop(index)
            time.sleep(_RELEASE_SECONDS)
            click.echo(f"  {_RELEASE_SECONDS} s after stopping trial {index}: {_gpu_memory()}")


def _gpu_memory() -> str:
    command = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]


PARTS = {part.__name__: part for part in (throughput, starts, memory)}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--trainer", "names", multiple=True, type=click.Choice(list(WORKLOADS)), help="If unset, the device's.")
@click.option("--python", default="python3", help="The trainers' Python, which has PyTorch.")
@click.option("--seconds", default=24.0, help="How long each fixed value runs.")
def main(parts: Sequence[str], device: str, names: Sequence[str], python: str, seconds: float) -> None:
    if not (found := shutil.which(python)):
        raise click.BadParameter(f"there is no {python}", param_hint="--python")
    for name in names or [name for name, workload in WORKLOADS.items() if workload.device == device]:
        trainer = Trainer(name, str(Path(found).absolute()), device)
        local.warm_up([*trainer.command(epochs=1), f"--size={trainer.workload.sizes[0]}"])
        for part in parts or ["throughput"]:
            click.echo(f"{name}, {part}")
            PARTS[part](trainer, seconds)


if __name__ == "__main__":
    main()
