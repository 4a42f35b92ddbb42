"""Gives a trial a working folder of its own, in which the project's files can be read by their relative paths."""

import os
import shutil
from collections import deque
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

_LARGEST_COPY = 2**20
_MOST_BYTES_COPIED = 8 * 2**20
_MOST_ENTRIES = 1000
_WIDEST_FOLDER = 200
_LEVELS_ABOVE = 3
_NEVER_ENTERED = ("__pycache__", "node_modules", "site-packages")

type _Version = tuple[int, int]


class Mirror:
    """Folders are made anew and small files copied, from the top down until a budget is spent. All else is linked.

    `rewritten` holds the project's files that trials are known to write, which are copied whatever their size.
    """

    def __init__(self, project: Path, place: Path, rewritten: set[str]) -> None:
        self._rewritten = rewritten
        self._made: dict[Path, _Version | None] = {}
        """In order of making. Only copies have a version."""
        self._linked: dict[str, _Version | None] = {}
        self.folder = place
        # So that `../data` leads to the same place as from the project.
        for ancestor, inner in pairwise([*reversed(project.parents[:_LEVELS_ABOVE]), project]):
            self._make_folder(self.folder)
            for entry in _list(ancestor, _WIDEST_FOLDER):
                if entry.name != inner.name:
                    self._link(entry, self.folder / entry.name)
            self.folder /= inner.name
        self._make_folder(self.folder)
        self._fill(project)

    def find_rewritten(self) -> str | None:
        """A linked file that has changed meanwhile, so that trials have shared what they wrote."""
        changed = [path for path, version in self._linked.items() if _version(path) not in (version, None)]
        self._rewritten.update(changed)
        return next(iter(changed), None)

    def tidy(self) -> None:
        """Leaves only what the trial has written."""
        for path, version in reversed(self._made.items()):
            with suppress(OSError):
                if path.is_symlink() or (version and version == _version(path)):
                    path.unlink()
                else:
                    path.rmdir()

    def _fill(self, project: Path) -> None:
        device, bytes_left = project.stat().st_dev, _MOST_BYTES_COPIED
        # In an image with no working folder, the system's own are no part of a project.
        entries_left = 0 if project == project.parent else _MOST_ENTRIES
        pending = deque([(self.folder, _list(project, None))])
        while pending:
            parent, entries = pending.popleft()
            for entry in entries:
                copy = parent / entry.name
                with suppress(FileNotFoundError):
                    facts = entry.stat(follow_symlinks=False)
                    # Another device is a volume, which is there to be shared.
                    inner = _enter(entry, entries_left) if facts.st_dev == device else None
                    if inner is not None:
                        self._make_folder(copy)
                        entries_left -= len(inner)
                        pending.append((copy, inner))
                    else:
                        bytes_left -= self._add_file(entry, copy, min(_LARGEST_COPY, bytes_left))

    def _add_file(self, entry: os.DirEntry[str], copy: Path, most_bytes: int) -> int:
        """Gives what that takes of the budget."""
        is_file = entry.is_file(follow_symlinks=False) and os.access(entry, os.R_OK)
        is_small = is_file and entry.stat().st_size <= most_bytes
        if is_small or (is_file and entry.path in self._rewritten):
            self._made[copy] = _version(shutil.copy2(entry, copy))
        else:
            self._link(entry, copy)
            if is_file:
                self._linked[entry.path] = _version(entry.path)
        return entry.stat().st_size if is_small else 0

    def _make_folder(self, path: Path) -> None:
        path.mkdir()
        self._made[path] = None

    def _link(self, entry: os.DirEntry[str], path: Path) -> None:
        path.symlink_to(entry.path)
        self._made[path] = None


def _version(path: str | Path) -> _Version | None:
    with suppress(OSError):
        facts = Path(path).stat()
        return facts.st_size, facts.st_mtime_ns
    return None


def _enter(entry: os.DirEntry[str], entries_left: int) -> list[os.DirEntry[str]] | None:
    """The entries of a folder that is to be made anew."""
    is_plain = entry.is_dir(follow_symlinks=False) and not (entry.name.startswith(".") or entry.name in _NEVER_ENTERED)
    if not (is_plain and entries_left and os.access(entry, os.R_OK | os.X_OK)):
        return None
    most = min(_WIDEST_FOLDER, entries_left)
    inner = _list(Path(entry), most + 1)
    return None if len(inner) > most or any(each.name == "pyvenv.cfg" for each in inner) else inner


def _list(folder: Path, most: int | None) -> list[os.DirEntry[str]]:
    with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
        return list(islice(entries, most))
    return []
