"""Finds one attempt's runs, also among those of other trials and of earlier attempts."""

import os
import re
import time
from pathlib import Path

from sweepjob.metrics.lines import Lines
from sweepjob.metrics.source import Surroundings
from sweepjob.metrics.sources.wandb.client import FOLDER, MARK, ROOT_VARIABLE, named_path, run_mark
from sweepjob.metrics.watching import Pace, modified

_RUN_NAMES = ("run-", "offline-run-")
_ANNOUNCEMENT = re.compile(rb"(?:Run data is saved locally in|wandb sync) (?:\x1b\[[\d;]+m)*([^\x1b\r\n\0]{1,4000})")


def runs_in(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.startswith(_RUN_NAMES)]  # noqa: PTH208 - there may be thousands
    except OSError:
        return []


class RunFinder:
    """A run is the attempt's if its name has the attempt's mark, or if the trainer printed its path.

    Older clients ignore the mark, so a new run in the output folder needs none.
    """

    def __init__(self, surroundings: Surroundings) -> None:
        self._workdir, self._printout = surroundings.workdir, surroundings.printout
        self._mark = run_mark(surroundings.prefix)
        self._own = surroundings.output / FOLDER
        root = named_path(surroundings.environment, ROOT_VARIABLE, ".")
        others = {self._workdir / FOLDER, self._workdir / (surroundings.settings.path or root / FOLDER)}
        self._others = others - {self._own}
        since, there = surroundings.since, (self._own / name for name in runs_in(self._own))
        self._earlier = {run.name for run in there if since is None or modified(run) < since}
        self._known: set[str] = set()
        self._begun: set[Path] = set()
        """Runs whose file is yet to appear."""
        self._lines = Lines()
        self._pace = Pace()

    @property
    def has_found(self) -> bool:
        return len(self._known) > len(self._begun)

    def look(self, *, is_thorough: bool) -> list[Path]:
        """The files of runs that are new since the last look. Only a thorough one is sure to find all."""
        while self._read_printout() and is_thorough:
            pass
        if is_thorough or self._pace.is_due:
            start = time.monotonic()
            self._list()
            self._pace.rest_after(start)
        files = [file for run in self._begun for file in run.glob("run-*.wandb")]
        self._begun -= {file.parent for file in files}
        return files

    def _list(self) -> None:
        for name in runs_in(self._own):
            if name.endswith(self._mark) or (MARK not in name and name not in self._earlier):
                self._add(self._own / name)
        for folder in self._others:
            for name in runs_in(folder):
                if name.endswith(self._mark):
                    self._add(folder / name)

    def _read_printout(self) -> bool:
        if not (self._printout and (piece := self._printout.read())):
            return False
        lines = self._lines.feed(piece)
        for path in _ANNOUNCEMENT.findall(lines) if b"wandb" in lines else ():
            if (run := self._workdir / os.fsdecode(path.strip())).name.startswith(_RUN_NAMES):
                self._add(run)
        return True

    def _add(self, run: Path) -> None:
        # One folder may be reached by several paths.
        if run.name not in self._known and os.path.isdir(run):  # noqa: PTH112 - it raises nothing
            self._known.add(run.name)
            self._begun.add(run)
