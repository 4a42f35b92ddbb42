"""Wall time to the same quality on this machine, with real training: `python -m benchmarks.quality PYTHON`.

PYTHON has the packages of benchmarks/quality/requirements.txt. The clock starts with each tuner's command. Quality is
the lowest validation error of any epoch so far, averaged over the seeds, and two tuners are compared at the lowest that
both reach. Optuna prunes by successive halving, and Ray Tune runs TPE and ASHA with `reuse_actors`.
"""

import json
import time
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks import local
from benchmarks.quality.contestants import CONTESTANTS, OURS, TASK
from benchmarks.search.figures import Array, compare

_TICK_SECONDS = 0.1


def _run(name: str, python: str, seed: int, seconds: int) -> list[tuple[float, float]]:
    """When each epoch ended, and its error."""
    began = time.time()
    with CONTESTANTS[name](python, seed) as process:
        time.sleep(seconds)
        process.check()
        return [(epoch.time - began, epoch.facts["error"]) for epoch in process.entries("epoch")]


def _lowest_so_far(epochs: Sequence[Sequence[float]], seconds: int) -> Array:
    ticks = np.arange(1, round(seconds / _TICK_SECONDS) + 1) * _TICK_SECONDS
    lowest = np.minimum.accumulate([1.0, *(error for _, error in epochs)])
    return lowest[np.searchsorted([moment for moment, _ in epochs], ticks, side="right")]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("python", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--peer", "peers", multiple=True, type=click.Choice(list(CONTESTANTS)[1:]), help="If unset, all.")
@click.option("--seeds", default=5)
@click.option("--seconds", default=30, help="How long each run lasts.")
@click.option("--runs", type=click.Path(path_type=Path), default=".sweepjob/quality", help="Empty it after a change.")
def main(python: Path, peers: Sequence[str], seeds: int, seconds: int, runs: Path) -> None:
    interpreter, names = str(python.absolute()), [OURS, *(peers or list(CONTESTANTS)[1:])]
    runs.mkdir(parents=True, exist_ok=True)
    middle = [f"--{parameter.name}={parameter.value(0.5)}" for parameter in TASK.parameters]
    local.warm_up([interpreter, str(local.TRAINERS / "denoiser.py"), *middle])
    local.warm_up([interpreter, "-c", "import ray.tune.search.optuna, ray.dashboard.dashboard, ray.dashboard.agent"])

    curves: dict[str, list[Array]] = {name: [] for name in names}
    for seed in range(seeds):
        for name in names:
            path = runs / f"{name}_{seconds}s_{seed}.json"
            if not path.exists():
                path.write_text(json.dumps(_run(name, interpreter, seed, seconds)))
            epochs = json.loads(path.read_text())
            curves[name].append(_lowest_so_far(epochs, seconds))
            first = f", the first after {epochs[0][0]:.1f} s" if epochs else ""
            click.echo(f"{path.stem}: error {curves[name][-1][-1]:.4f}, {len(epochs)} epochs{first}")

    ours = np.array(curves[OURS])
    click.echo(f"{OURS} ends at {ours[:, -1].mean():.4f}")
    for peer in names[1:]:
        theirs = np.array(curves[peer])
        speedup, _ = compare({TASK.family: [ours]}, {TASK.family: [theirs]})
        click.echo(f"{peer} ends at {theirs[:, -1].mean():.4f}. Its time over ours: {speedup}")


if __name__ == "__main__":
    main()
