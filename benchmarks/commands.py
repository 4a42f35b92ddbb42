"""How long each command takes on this machine's sweeps, from its launch to its exit, for sweeps of several sizes.

From the repository's root: python -m benchmarks.commands [TRIALS ...]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sweepjob.local.store import Store

RUNS = 3
SWEEPJOB = Path(sys.executable).with_name("sweepjob")
SIMULATE = """
import json, random, sweepjob
def train(parameters):
    noise = random.Random(parameters["p0"])
    return (parameters["p0"] * epoch / (epoch + 5) + noise.random() / 20 for epoch in range(1, 51))
sweepjob.simulate(json.load(open("sweep.json")), train)
"""
# The same curve, with two more metrics.
TRAINER = r"""BEGIN {
  level = ENVIRON["SWEEP_PARAM_P0"]; file = ENVIRON["SWEEP_METRICS_FILE"]; srand(level * 1e6)
  for (epoch = 1; epoch <= 50; epoch++) {
    value = level * epoch / (epoch + 5) + rand() / 20
    printf "{\"accuracy\": %f, \"loss\": %f, \"recall\": %f}\n", value, 1 - value, rand() >> file
    print "epoch", epoch, "done"
  }
}"""


def manifest(name: str, trials: int, parameters: int = 8, script: str = TRAINER) -> dict[str, Any]:
    kinds = [
        {"type": "uniform", "min": 0, "max": 1},
        {"type": "loguniform", "min": 1e-5, "max": 1},
        {"type": "choice", "values": [f"model-{number}" for number in range(10)]},
        {"type": "steps", "min": 1, "max": 64},
    ]
    trainer = {"name": "train", "image": "train", "command": ["awk", script]}
    spec = {
        "objective": {"primaryMetric": "accuracy", "goal": "maximize"},
        "searchSpace": {f"p{number}": kinds[number % len(kinds)] for number in range(parameters)},
        "sampling": {"algorithm": "random", "seed": 1},
        "earlyTermination": {"type": "median", "delayEvaluation": 5},
        "limits": {"maxTotalTrials": trials, "maxConcurrentTrials": 4},
        "trial": {"arguments": "none", "template": {"spec": {"containers": [trainer]}}},
    }
    return {"apiVersion": "sweepjob.dev/v1alpha1", "kind": "SweepJob", "metadata": {"name": name}, "spec": spec}


def wandb_sweep(parameters: int) -> dict[str, Any]:
    space = {f"p{number}": {"values": list(range(20))} for number in range(parameters)}
    return {"program": "train.py", "method": "random", "metric": {"name": "loss"}, "parameters": space}


class Seconds(NamedTuple):
    clock: float
    processor: float


def now() -> Seconds:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Seconds(time.perf_counter(), children.ru_utime + children.ru_stime)


def seconds(folder: Path, *command: str | Path, runs: int = RUNS) -> Seconds:
    """The median. No kubeconfig and no other local sweep is in sight."""
    environment = os.environ | {"XDG_STATE_HOME": str(folder), "KUBECONFIG": str(folder / "none")}
    times = []
    for _ in range(runs):
        start = now()
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        times.append([after - before for before, after in zip(start, now(), strict=True)])
        if done.returncode:
            sys.exit(f"{command} failed: {done.stderr.decode()[-2000:]}")
    return Seconds(*map(statistics.median, zip(*times, strict=True)))


def measure(folder: Path, trials: int) -> Iterator[tuple[str, Seconds]]:
    """The other inputs grow with `trials`: 200 go with 10 parameters, 20 sweeps and a log of 10 MB."""
    talkative = f'BEGIN {{ while (n++ < {trials * 500}) printf "%99d\\n", n }} {TRAINER}'
    inputs = {
        "sweep": manifest("many", trials),
        "talkative": manifest("talkative", 1, script=talkative),
        "wide": manifest("wide", trials, parameters=min(100, trials // 20)),
        "wandb": wandb_sweep(min(100, trials // 20)),
    }
    for name, content in inputs.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    yield "run", seconds(folder, SWEEPJOB, "run", "sweep.json", runs=1)
    seconds(folder, SWEEPJOB, "run", "talkative.json", runs=1)
    job = Store(folder, "many").sweep()
    for number in range(trials // 10 - 2):  # `list` reads no trials.
        other = Store(folder, f"other-{number}")
        other.path.mkdir()
        other.create(job, time.time())
    for command in (
        *("--help", "validate wide.json", "convert wandb.json --image train", "list", "trials many"),
        *("trials many -o csv", "trials many -o json", "trials many -o yaml", "best many", "logs many"),
        *("logs talkative", "report many --output -"),
    ):
        yield command, seconds(folder, SWEEPJOB, *command.split())
    yield "replay many", seconds(folder, SWEEPJOB, "replay", "many", runs=1)
    yield "simulate", seconds(folder, sys.executable, "-c", SIMULATE)


def main() -> None:
    for trials in map(int, sys.argv[1:] or (200, 2000)):
        print(f"{trials} trials: seconds by the clock, and of the processor")
        with tempfile.TemporaryDirectory() as folder:
            for label, elapsed in measure(Path(folder), trials):
                print(f"{elapsed.clock:8.2f} {elapsed.processor:8.2f}  {label}", flush=True)


if __name__ == "__main__":
    main()
