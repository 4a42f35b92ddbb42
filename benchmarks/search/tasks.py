"""Tables of recorded learning curves, and their replay as a training function."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

OWN_CURVES = Path(__file__).parent / "curves"

# The method's constants were tuned on these alone. The split was fixed before any tuning.
TUNING = {
    "baker-alexnet_imagenet",
    "digits-classifier",
    "friedman-boosting",
    "friedman-network",
    "taskset-patch128_LSTM128_avg_bs64",
    "taskset-patch32_GRU128_bs128",
    "taskset-patch32_IRNN64_relu_last_bs128",
    "taskset-patch32_VRNN64_tanh_avg_bs128",
    "yahpo-Fashion-MNIST",
    "yahpo-covertype",
    "yahpo-higgs",
}


class Parameter(NamedTuple):
    name: str
    low: float
    high: float
    log: bool = False
    integer: bool = False

    def position(self, value: float) -> float:
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def value(self, position: float) -> float:
        ratio = self.high / self.low if self.log else 0
        value = self.low * ratio**position if self.log else self.low + (self.high - self.low) * position
        return round(value) if self.integer else value


class Task:
    """A `.json` description, and beside it a `.npz` with `configs` [rows, parameters] and `curves` [rows, epochs]."""

    def __init__(self, path: Path) -> None:
        description, table = json.loads(path.read_text()), np.load(path.with_suffix(".npz"))
        self.name = path.stem
        self.family: str = description["family"]
        self.goal: str = description["goal"]
        self.sign = 1 if self.goal == "maximize" else -1
        self.measured: bool = description["kind"] != "surrogate"
        self.part = "tuning" if self.name in TUNING else "reported" if self.measured else "surrogate"
        self.parameters = [
            Parameter(p["name"], p["low"], p["high"], p["log"], p["int"]) for p in description["parameters"]
        ]
        self.positions = np.array([self.locate(config) for config in table["configs"]])
        self.curves = table["curves"].astype(float)
        self.epochs: int = self.curves.shape[1]
        scores = np.where(np.isfinite(self.curves), self.sign * self.curves, -np.inf).max(axis=1)
        self.regrets = np.minimum((scores.max() - scores) / (scores.max() - np.median(scores)), 1)
        """Of each row trained to its end: 0 for the best, 1 for the median and anything worse."""

    def locate(self, values: Sequence[float]) -> list[float]:
        return [parameter.position(value) for parameter, value in zip(self.parameters, values, strict=True)]


def load_tasks(*folders: Path) -> list[Task]:
    return [Task(path) for folder in (OWN_CURVES, *folders) for path in sorted(folder.glob("*.json"))]


class Replay:
    """One sweep's view of a task."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.rows: list[int] = []
        """The row that each trial took, in the order of their starts."""
        self._used = np.zeros(len(task.curves), bool)

    def train(self, parameters: Mapping[str, float]) -> Iterator[float]:
        """The curve of the nearest row that this sweep has not used. Once all are used, all are free again."""
        if self._used.all():
            self._used[:] = False
        position = self.task.locate([parameters[parameter.name] for parameter in self.task.parameters])
        row = int(np.where(self._used, np.inf, ((self.task.positions - position) ** 2).sum(axis=1)).argmin())
        self._used[row] = True
        self.rows.append(row)
        return iter(self.task.curves[row].tolist())


Finishes = list[tuple[int, int]]
"""For each trial that a sweep trained to its end: the epochs that all workers had spent by then, and its row."""
