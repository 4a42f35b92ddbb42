"""Gives a trial a working folder of its own, in which the project's files can be read by their relative paths."""

import os
import shutil
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

_LARGEST_COPY = 256 * 1024
_MOST_BYTES_COPIED = 8 * 2**20
_MOST_ENTRIES = 1000
_WIDEST_FOLDER = 200
_LEVELS_ABOVE = 3
_NEVER_ENTERED = ("__pycache__", "node_modules", "site-packages")


def mirror(project: Path, place: Path) -> Path:
    """Builds the folder under `place`, and gives its path.

    Folders are made anew and small files copied, from the top down until a budget is spent. All else is linked.
    """
    ancestors = list(reversed(project.parents[:_LEVELS_ABOVE]))
    folder = place
    # So that `../data` leads to the same place as from the project.
    for ancestor, inner in zip(ancestors, [*ancestors[1:], project], strict=False):
        folder.mkdir()
        for entry in _list(ancestor, _WIDEST_FOLDER):
            if entry.name != inner.name:
                (folder / entry.name).symlink_to(entry.path)
        folder /= inner.name
    folder.mkdir()
    _fill(project, folder)
    return folder


def _fill(project: Path, folder: Path) -> None:
    device, entries_left, bytes_left = project.stat().st_dev, _MOST_ENTRIES, _MOST_BYTES_COPIED
    if project == project.parent:
        entries_left = 0  # An image with no working folder: the system's own are no part of a project.
    pending = deque([(folder, _list(project, None))])
    while pending:
        parent, entries = pending.popleft()
        for entry in entries:
            copy = parent / entry.name
            with suppress(FileNotFoundError):
                facts = entry.stat(follow_symlinks=False)
                is_small = entry.is_file(follow_symlinks=False) and facts.st_size <= min(_LARGEST_COPY, bytes_left)
                # Another device is a volume, which is there to be shared.
                inner = _enter(entry, entries_left) if facts.st_dev == device else None
                if inner is not None:
                    copy.mkdir()
                    entries_left -= len(inner)
                    pending.append((copy, inner))
                elif is_small and os.access(entry, os.R_OK):
                    bytes_left -= facts.st_size
                    shutil.copy2(entry, copy)
                else:
                    copy.symlink_to(entry.path)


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
