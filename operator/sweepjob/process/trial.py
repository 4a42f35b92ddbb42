"""One attempt of a trial: its trainer's process, its log and its reports."""

import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sweepjob import trainer_path
from sweepjob.metrics.collector import Collector
from sweepjob.metrics.printout import Printout
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.process.folders import Mirror, Rewritten
from sweepjob.process.keeping import Exit, Keeper, Listener, new_mark
from sweepjob.process.order import Order, expand
from sweepjob.process.preloading import Preloader
from sweepjob.trainer_path.sweepjob_keeper import Request


class Site(NamedTuple):
    """What the trials of one worker have in common."""

    project: Path
    rewritten: Rewritten
    environment: Mapping[str, str]
    known: Mapping[str, str]
    """The part of the environment that the template can refer to."""
    devices: Mapping[str, str]
    """The variables that confine a trial to the worker's GPUs."""
    preloader: Preloader
    lock: int | None
    on_exit: Callable[[], None]


class TrialProcess:
    """Starts the trainer. `scratch` is a folder for this attempt alone. Raises OSError.

    It works in the `mirror`, which is the caller's to tidy, or else in the project itself.
    """

    def __init__(self, site: Site, order: Order, scratch: Path, log: Path, mirror: Mirror | None) -> None:
        self._site, self._mirror = site, mirror
        self.has_backlog = False
        """The last `poll` left reports unread."""

        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        Path(order.outputs).mkdir(exist_ok=True)
        folder = self._mirror.folder if self._mirror else site.project
        files = {variable: _write(scratch / name, text) for variable, (name, text) in order.files.items()}
        with ExitStack() as undo:
            log.touch()
            self._log = undo.enter_context(log.open("rb", buffering=0))
            self.collector = Collector(
                _for_folder(order, folder) if self._mirror else order.collector,
                scratch=scratch,
                output=Path(order.outputs),
                workdir=folder,
                printout=Printout(self._log.fileno()),
                environment={**site.environment, **order.declared(site.devices, site.known)},
            )
            undo.callback(self.collector.close, killed=True)
            variables = order.declared({**site.devices, **self.collector.environment}, {**site.known, **files})
            command = [expand(word, variables) for word in order.command]
            environment = _with_trainer_path({**site.environment, **variables, "PWD": str(folder)})
            request = Request(command, str(folder), environment, str(log), order.grace_seconds, new_mark())
            varying = [*order.varying, *files, *self.collector.environment, *(["PWD"] if self._mirror else [])]
            listener = Listener(self.collector.source.started, site.preloader.note_silence, site.on_exit)
            self._keeper = Keeper(request, site.preloader.fork(request, varying, site.lock), site.lock, listener)
            undo.pop_all()

    @property
    def exit(self) -> Exit | None:
        """Set once nothing of the trainer is left."""
        return self._keeper.exit

    @property
    def is_halted(self) -> bool:
        return self._keeper.is_halted

    def find_rerun_cause(self) -> str:
        """Why the result of a trainer that has exited cannot be trusted. It will not hold for the next attempt."""
        if self._site.preloader.gave_up(self._keeper.session or 0):
            return "It cannot be forked from preloaded libraries."
        shared = self._mirror.find_rewritten() if self._mirror else None
        return f"{shared} changed while it ran, so from now on each trial gets its own." if shared else ""

    @property
    def printed_at(self) -> float | None:
        """When the trainer last printed, if it has."""
        log = os.fstat(self._log.fileno())
        return log.st_mtime if log.st_size else None

    @property
    def log_read(self) -> int:
        """How much of the log the metric source is done with."""
        return self._log.tell() if self.collector.source.reads_printout else os.fstat(self._log.fileno()).st_size

    def poll(self) -> list[Report]:
        """The next reports, in pieces small enough that one talkative trial does not hold up the others."""
        self.collector.arrived.clear()
        reports = self.collector.poll()
        self.has_backlog = bool(reports) or self.collector.arrived.is_set()
        return reports

    def halt(self, *, at_once: bool = False) -> None:
        self._keeper.halt(at_once=at_once)

    def log_tail(self, length: int) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - length)
        return os.pread(self._log.fileno(), length, start).decode(errors="replace")

    def close(self) -> list[Report]:
        """Gives the last reports of a trainer that has exited."""
        with self._log:
            return self.collector.close(killed=self.is_halted)


def _for_folder(order: Order, own: Path) -> CollectorSettings:
    """No other trial writes under a path that stays within a trial's own working folder."""
    settings = order.collector
    is_private = (own / settings.folder(order.outputs)).resolve().is_relative_to(own.resolve())
    return settings._replace(shares_path=False) if is_private else settings


def _write(path: Path, text: str) -> str:
    path.write_text(text)
    return str(path)


def _with_trainer_path(environment: dict[str, str]) -> dict[str, str]:
    paths = filter(None, [environment.get("PYTHONPATH"), str(trainer_path.FOLDER)])
    return environment | {"PYTHONPATH": os.pathsep.join(paths)}
