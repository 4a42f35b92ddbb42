"""Gives a trial a working folder of its own, in which the project's files can be read by their relative paths."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from sweepjob.process.survey import Entry, Survey, listing, modified

_FOLDER = "folder"
_LEVELS_ABOVE = 3
_MOST_NEIGHBOURS = 1000
_MOST_ENTRIES_WATCHED = 2000


class Loan(dict[str, str]):
    """What a mirror has of the project: by its path under the mirror's place and in order of making, its stamp."""

    def holds(self, place: Path, path: str | Path) -> bool:
        """Whether that is the project's still, and not the trial's."""
        with suppress(OSError, KeyError):
            return self[os.path.relpath(path, place)] == _stamp(str(path))
        return False

    def folders(self, place: Path) -> set[str]:
        """Those that are still there. Behind a link in one's place may lie originals, which look like their copies."""
        found = {""}
        for name, stamp in self.items():
            if stamp == _FOLDER and name.rpartition("/")[0] in found and (place / name).is_dir(follow_symlinks=False):
                found.add(name)
        return found

    def withdraw(self, place: Path) -> None:
        """Leaves only what the trial has written. It can be repeated."""
        folders = self.folders(place)
        for name, stamp in reversed(self.items()):
            with suppress(OSError):
                if name.rpartition("/")[0] in folders and _stamp(path := f"{place}/{name}") == stamp:
                    (os.rmdir if stamp == _FOLDER else os.unlink)(path)


class Rewritten(set[str]):
    """The project's files and folders that trials have been found to share, by their full paths."""

    suspects: frozenset[str] | None = None
    """What the project held for the first trial. What has come since was written by its full path, not through a link.
    Such is a neighbour's checkpoint, and no trial need run again because that changes."""


class Mirror:
    """Makes the new folder `place`, and in it `folder`. `Survey` has the rules, and explains the last two arguments."""

    def __init__(self, project: Path, place: Path, rewritten: Rewritten, private: Iterable[str] = ()) -> None:
        self._place, self._rewritten = place, rewritten
        self.loan = Loan()
        place.mkdir()
        self._began = place.stat().st_mtime_ns
        self._survey = survey = Survey(project, private, rewritten)
        if rewritten.suspects is None:
            rewritten.suspects = frozenset(entry.path for entry in (*survey.folders, *survey.copies, *survey.watched))
        self._watched = [entry for entry in survey.watched if entry.path in rewritten.suspects]
        here = Path()
        # So that `../data` leads to the same place as from the project.
        for ancestor, inner in pairwise([*reversed(project.parents[:_LEVELS_ABOVE]), project]):
            for entry in listing(ancestor, _MOST_NEIGHBOURS):
                if entry.name != inner.name:
                    self._link(entry, str(here / entry.name))
            here /= inner.name
            self._make_folder(str(here))
        self.folder = place / here
        prefix, length = f"{here}/" if here.parts else "", len(str(project / "_")) - 1
        for entry in survey.folders:
            self._make_folder(prefix + entry.path[length:])
        for entry in survey.copies:
            self._copy(entry, prefix + entry.path[length:])
        for entry in (*survey.watched, *survey.shared):
            self._link(entry, prefix + entry.path[length:])

    def find_rewritten(self) -> str | None:
        """Something linked that has changed meanwhile, so that trials have shared what they wrote."""
        share = _MOST_ENTRIES_WATCHED // max(1, sum(entry.is_dir() for entry in self._watched))
        changed = [path for entry in self._watched for path in self._changes(entry, share)]
        self._rewritten.update(changed)
        return next(iter(changed), None)

    def tidy(self) -> None:
        self.loan.withdraw(self._place)

    def _changes(self, entry: Entry, most: int) -> list[str]:
        inner = self._survey.walk(entry, most) if entry.is_dir() else ()
        changed = [each.path for each in (entry, *inner) if modified(each) > self._began]
        return [entry.path, *changed] if changed and self._survey.can_be_own(entry) else []

    def _make_folder(self, name: str) -> None:
        (self._place / name).mkdir()
        self.loan[name] = _FOLDER

    def _copy(self, entry: Entry, name: str) -> None:
        with suppress(FileNotFoundError):
            self.loan[name] = _stamp(shutil.copy2(entry, f"{self._place}/{name}"))

    def _link(self, entry: Entry, name: str) -> None:
        os.symlink(entry.path, f"{self._place}/{name}")  # noqa: PTH211 - there can be thousands
        self.loan[name] = f"link to {entry.path}"


def _stamp(path: str) -> str:
    facts = os.lstat(path)
    if stat.S_ISLNK(facts.st_mode):
        return f"link to {os.readlink(path)}"  # noqa: PTH115
    return _FOLDER if stat.S_ISDIR(facts.st_mode) else f"{facts.st_size} bytes at {facts.st_mtime_ns}"
