"""The `wandb` source: how soon a row becomes a report, and what reading costs. W&B's client writes, offline.

From the repository's root, after `make test-frameworks`: python -m benchmarks.wandb_source
"""

import statistics
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from sweepjob.metrics.collector import Collector
from tests.support.collecting import collecting, curve
from tests.support.frameworks import variables_of

POLL_SECONDS = 0.025
TIMED = """
for _ in range(100):
    time.sleep(random.uniform(0.1, 0.3))
    run.log({"accuracy": time.time()})
"""


@contextmanager
def training(script: str) -> Iterator[tuple[Collector, subprocess.Popen[bytes]]]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        variables = variables_of("wandb") | {"WANDB_SILENT": "true"}
        command = ["python", "-c", f"import random, time, wandb\nrun = wandb.init()\n{script}"]
        with (
            collecting(Path(folder), "wandb", environment=variables) as collector,
            subprocess.Popen(command, env=variables | collector.environment) as trainer,
        ):
            yield collector, trainer


def delays() -> list[float]:
    seconds = []
    with training(TIMED) as (collector, trainer):
        while trainer.poll() is None:
            seconds += [time.time() - logged for logged in curve(collector.poll())]
            time.sleep(POLL_SECONDS)
    return seconds


def cost(rows: int, *, is_traced: bool) -> float:
    """Seconds of the processor or, if traced, the most megabytes allocated at once."""
    with training(f"for n in range({rows}): run.log(dict(accuracy=n / 7, loss=1 / 3))") as (collector, trainer):
        trainer.wait()
        if is_traced:
            tracemalloc.start()
        start = time.process_time()
        assert sum(len(curve(reports)) for reports in collector.drain()) == rows
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / 1e6 if is_traced else seconds


def main() -> None:
    seconds = delays()
    print(f"{len(seconds)} delays: median {statistics.median(seconds):.3f} s, longest {max(seconds):.3f} s")
    for rows in (10_000, 100_000):
        print(f"{rows} rows: {cost(rows, is_traced=False):.2f} s, {cost(rows, is_traced=True):.2f} MB", flush=True)


if __name__ == "__main__":
    main()
