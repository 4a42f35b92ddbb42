"""What median stopping with a delay of 5 saves, and what it costs: `python -m benchmarks.search.median`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

import sweepjob
from benchmarks.search.ours import AZURE_MEDIAN, manifest
from benchmarks.search.tasks import Replay, Task, load_tasks

TRIALS = 30


def measure(task: Task, seed: int) -> list[float]:
    """The share of epochs saved, whether the winner is as good as with no policy, and the regret that is added."""
    replay, limits = Replay(task), {"maxTotalTrials": TRIALS, "maxConcurrentTrials": 4}
    result = sweepjob.simulate(manifest(task, seed, "random", AZURE_MEDIAN, limits=limits), replay.train)
    assert result.best_trial is not None
    loss = task.regrets[replay.rows[result.best_trial.spec.index]] - task.regrets[replay.rows].min()
    return [1 - sum(trial.status.intervals for trial in result.trials) / (TRIALS * task.epochs), loss == 0, loss]


@click.command(help=__doc__)
@click.option("--curves", multiple=True, type=click.Path(True, file_okay=False, path_type=Path), help="More tasks.")
@click.option("--seeds", default=20, show_default=True)
def main(curves: Sequence[Path], seeds: int) -> None:
    runs = defaultdict(list)
    for task in load_tasks(*curves):
        if task.measured:
            runs[task.family] += [measure(task, seed) for seed in range(seeds)]
    means = {family: np.mean(values, axis=0) for family, values in runs.items()}
    for family, (saved, kept, loss) in (means | {"all": np.mean(list(means.values()), axis=0)}).items():
        click.echo(f"{family}: saves {saved:.0%}, loses nothing in {kept:.0%} of sweeps, adds {loss:.3f} regret")


if __name__ == "__main__":
    main()
