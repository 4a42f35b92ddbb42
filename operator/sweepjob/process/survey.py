"""Chooses which of a project's folders a trial gets anew, and which of its files as copies. All else is linked.

A folder is made anew with all folders under it, or else linked as a whole. `os.walk` and `Path.rglob` do not follow the
links that they meet, so anything between the two would show a script only a part of its dataset. Folders of results
are the exception: they must be the trial's own however many earlier runs they hold.
"""

import heapq
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

type Entry = os.DirEntry[str]

_MOST_ENTRIES = 1000
_MOST_ENTRIES_IF_REWRITTEN = 20_000
_NEWEST_RUNS = 3
"""Hydra, for one, writes into the folder of the day."""
_MOST_COPIES = 300
_LARGEST_COPY = 2**20
_MOST_BYTES_COPIED = 8 * 2**20
_MOST_BYTES_OF_MODELS = 64 * 2**20

_TOOLS = re.compile(r"\.(git|hg|svn|jj|dvc|pixi|tox|sweepjob|\w*cache)|__pycache__|node_modules|site-packages")
_RESULTS = re.compile(
    r"(.*[._-])?((out|output|result|run|log|checkpoint|ckpt|experiment|model|artifact|work_dir)s?|saved?)([._-]?(dir|v?\d+))?"
    r"|wandb|mlruns|multirun|tensorboard",
    re.IGNORECASE,
)
_MODELS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".h5", ".keras", ".onnx", ".pkl", ".joblib")


class Survey:
    """`private` are relative paths that no two trials may share. `rewritten` are full ones that trials have shared."""

    def __init__(self, project: Path, private: Iterable[str], rewritten: Collection[str]) -> None:
        self._project, self._device, self._rewritten = project, project.stat().st_dev, rewritten
        self._private = {str(project / each) for path in private for each in (Path(path), *Path(path).parents)}
        self._entries_left = _MOST_ENTRIES
        self._files: list[Entry] = []
        self.folders: list[Entry] = []
        """Each comes after its parent."""
        self.copies: list[Entry] = []
        self.watched: list[Entry] = []
        """Links to what a trial should only read."""
        self.shared: list[Entry] = []
        """Links to what is there to be shared, such as volumes and caches."""
        self._open(project, newest=None)
        self._choose_copies()

    def can_be_own(self, entry: Entry) -> bool:
        """Whether a trial gets its own, once that is among the `rewritten`."""
        return entry.is_file() or self._whole(entry, _MOST_ENTRIES_IF_REWRITTEN) is not None

    def walk(self, folder: Entry, most: int) -> Iterator[Entry]:
        """From the top down."""
        pending = deque([folder])
        while pending and most > 0:
            entries = listing(pending.popleft(), most)
            most -= len(entries)
            pending.extend(filter(self._is_plain_folder, entries))
            yield from entries

    def _open(self, parent: Path | Entry, newest: int | None) -> None:
        """Of the folders in `parent`, only the `newest` are looked into."""
        folders = [entry for entry in listing(parent, None) if self._sort(entry)]
        recent = {entry.path for entry in heapq.nlargest(newest or len(folders), folders, key=modified)}
        trees: list[tuple[Entry, list[Entry] | None]] = []
        for folder in folders:
            if folder.path in self._rewritten:
                trees.append((folder, self._whole(folder, _MOST_ENTRIES_IF_REWRITTEN)))
            elif folder.path in recent or folder.path in self._private:
                trees.append((folder, self._whole(folder, self._entries_left)))
            else:
                self.watched.append(folder)
        for folder, tree in sorted(trees, key=lambda pair: _MOST_ENTRIES if pair[1] is None else len(pair[1])):
            if tree is not None and (len(tree) <= self._entries_left or folder.path in self._rewritten):
                self._entries_left = max(0, self._entries_left - len(tree))
                self.folders += [folder, *filter(self._sort, tree)]
            elif newest or self._holds_results(folder):
                self.folders.append(folder)
                self._open(folder, _NEWEST_RUNS)
            else:
                self.watched.append(folder)

    def _whole(self, folder: Entry, most: int) -> list[Entry] | None:
        tree = list(self.walk(folder, most + 1))
        return tree if len(tree) <= most else None

    def _sort(self, entry: Entry) -> bool:
        """Puts aside all but the folders that can be made anew."""
        if self._is_plain_folder(entry):
            return True
        is_file = entry.is_file(follow_symlinks=entry.path in self._private)
        (self._files if is_file else self.shared).append(entry)
        return False

    def _holds_results(self, entry: Entry) -> bool:
        return entry.path in self._private or bool(_RESULTS.fullmatch(entry.name))

    def _is_plain_folder(self, entry: Entry) -> bool:
        with suppress(OSError):
            if not (entry.is_dir() and os.access(entry, os.R_OK | os.X_OK)):
                return False
            if entry.path in self._private:
                return True
            # In an image with no working folder, the system's own are no part of a project.
            if self._project == self._project.parent or _TOOLS.fullmatch(entry.name):
                return False
            is_environment = any(os.access(f"{entry.path}/{name}", os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))
            is_volume = entry.stat().st_dev != self._device
            return not (is_environment or is_volume) and (not entry.is_symlink() or self._holds_results(entry))
        return False

    def _choose_copies(self) -> None:
        """Code comes early, so that `__file__` leads to the trial's folder even once it is resolved."""
        top = len(self._project.parts)
        depths = {entry.path: entry.path.count(os.sep) - top for entry in self._files}
        self._files.sort(key=lambda each: (depths[each.path] > 0 and not each.name.endswith(".py"), depths[each.path]))
        bytes_left, bytes_for_models = _MOST_BYTES_COPIED, _MOST_BYTES_OF_MODELS
        for entry in self._files:
            size = _size(entry)
            if size is None:
                self.shared.append(entry)
            elif entry.path in self._private or entry.path in self._rewritten:
                self.copies.append(entry)
            elif size <= min(_LARGEST_COPY, bytes_left) and len(self.copies) < _MOST_COPIES:
                bytes_left -= size
                self.copies.append(entry)
            elif size <= bytes_for_models and depths[entry.path] <= 1 and entry.name.endswith(_MODELS):
                # A run by hand has left it, and trials are likely to save theirs under the same name.
                bytes_for_models -= size
                self.copies.append(entry)
            else:
                self.watched.append(entry)


def listing(folder: Path | Entry, most: int | None) -> list[Entry]:
    with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
        return list(islice(entries, most))
    return []


def modified(entry: Entry) -> int:
    """A time that was set by hand, as on unpacking, may lie in the future. That of the last change cannot."""
    with suppress(OSError):
        facts = os.stat(entry.path)  # noqa: PTH116 - the entry's own answer is cached
        return min(facts.st_mtime_ns, facts.st_ctime_ns)
    return 0


def _size(entry: Entry) -> int | None:
    """None if it cannot be read."""
    with suppress(OSError):
        return entry.stat().st_size if os.access(entry, os.R_OK) else None
    return None
