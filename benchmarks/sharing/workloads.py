"""The trainers that share one worker, and their sweeps."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from benchmarks import local

_SEEDS = 1000


class Workload(NamedTuple):
    device: str
    sizes: tuple[int, ...]
    """The trials take these in turn."""
    epochs: int
    crowds: tuple[int, ...]
    """The fixed values of `trialsEach` to try besides 1."""


WORKLOADS = {
    "sleeping": Workload("cpu", (100, 200, 400), 10, (32,)),
    "half_busy": Workload("cpu", (10, 20, 40), 10, (4, 8)),
    "perceptron": Workload("cpu", (64, 128, 256), 10, (2, 4)),
    "small_transformer": Workload("cuda", (2, 4, 6), 10, (2, 4, 8, 16)),
    "resnet": Workload("cuda", (64, 128, 256), 10, (2, 4, 8, 16)),
    "bert": Workload("cuda", (48, 64, 96), 12, (2, 3)),
}


class Trainer(NamedTuple):
    name: str
    python: str
    device: str

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    def command(self, epochs: int) -> list[str]:
        return [self.python, str(local.TRAINERS / f"{self.name}.py"), f"--device={self.device}", f"--epochs={epochs}"]

    def sweeping(
        self, trials_each: int | str, epochs: int, trials: int | None = None, **variables: str
    ) -> AbstractContextManager[local.Process]:
        spec = {
            "objective": {"primaryMetric": "loss", "goal": "minimize"},
            "searchSpace": {
                "seed": {"type": "randint", "upper": _SEEDS},
                "size": {"type": "choice", "values": self.workload.sizes},
            },
            "sampling": {"algorithm": "grid"},
            "limits": {"maxTotalTrials": trials},
            "workers": {"count": 1, "trialsEach": trials_each},
        }
        return local.sweeping(spec, self.command(epochs), int(self.device == "cuda"), **variables)
