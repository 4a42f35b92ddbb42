"""The `wandb` source: the rows of `wandb.log`, from the file that the client keeps of each run, online or offline."""

from collections.abc import Iterator
from pathlib import Path

from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import PodAccess, Source, Surroundings, TrainerSetup
from sweepjob.metrics.sources.wandb import client
from sweepjob.metrics.sources.wandb.finding import RunFinder, runs_in
from sweepjob.metrics.sources.wandb.turns import Turns

_NONE_FOUND = (
    'No W&B run was found. The script must call wandb.init, and not with mode="disabled". If it passes dir=, '
    "set WANDB_DIR in the container's env to the same folder."
)


class Wandb(Source):
    advice = 'Call wandb.log({{"{name}": value}}), or put it in wandb.summary.'
    log_sign = ("W&B", r"(?m)^\S*wandb\S*: ")

    @staticmethod
    def variables(scratch: str, url: str, trainer: TrainerSetup) -> dict[str, str]:
        return client.variables(trainer, client.run_mark(url))

    @staticmethod
    def pod_access(settings: CollectorSettings, trainer: TrainerSetup) -> PodAccess:
        return PodAccess(folder=client.other_folder(trainer), uses_output=True)

    @staticmethod
    def traces(output: Path) -> str | None:
        return "W&B runs" if runs_in(output / client.FOLDER) else None

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        self._finder = RunFinder(surroundings)
        self._turns = Turns(self._finder, surroundings.settings, surroundings.notes)

    def read(self) -> list[Report] | None:
        return self._turns.read()

    def poll(self) -> list[Report]:
        """A run's file may hold much else between its rows, so it is taken a piece at a time."""
        if (reports := self.read()) is not None:
            self.surroundings.arrived.set()
        return reports or []

    def drain(self) -> Iterator[list[Report]]:
        yield from self._turns.drain()
        if not self._finder.has_found:
            self.surroundings.notes.add("no runs", _NONE_FOUND)


SOURCE = Wandb
