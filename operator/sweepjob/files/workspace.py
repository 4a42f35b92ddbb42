"""Finds a trial's work in its container, under the names that it is stored by, and puts stored work back."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sweepjob.files import tree
from sweepjob.files.parcel import Contents, Entry
from sweepjob.files.tree import Found, Snapshot

SET_ASIDE = "SWEEP_OUTPUT_DIR"
"""The stored folder for what the output folder holds under a name that one of the paths has too."""


class Workspace:
    """Is made before the trainer starts: what is under `paths` by then counts as work only once it changes."""

    def __init__(self, outputs: Path, workdir: Path, paths: Sequence[str]) -> None:
        self.outputs, self.workdir = os.path.realpath(outputs), os.path.realpath(workdir)
        # Whatever lies in the output folder is kept with that.
        self._paths = [path for path in paths if not Path(self.workdir, path).is_relative_to(self.outputs)]
        self._top_names = {path.partition("/")[0] for path in self._paths}
        self.left_out: set[str] = set()
        """The paths that could not be read, since the last look began."""
        self._before = set(self._walk_paths())

    @property
    def shared_paths(self) -> list[str]:
        """Those that were links from the start, so that what is written there lands elsewhere."""
        links = (found for found in self._before if found.entry.kind == "link" and "/" not in found.entry.name)
        return sorted(found.entry.name for found in links if not _leads_into(found.path, self.outputs))

    def look_at_paths(self) -> Snapshot:
        self.left_out = set()
        everything = {found.entry.name: found for found in self._walk_paths()}
        wanted = {name for name, found in everything.items() if found not in self._before}
        for name in list(wanted):
            while (name := everything[name].entry.parent) and name not in wanted:
                wanted.add(name)
        return {name: found for name, found in everything.items() if name in wanted}

    def look(self, *, to_restore: bool) -> Snapshot:
        """With `to_restore`, each name tells where its file came from. Otherwise only a real clash changes one."""
        snapshot = self.look_at_paths()
        taken = {SET_ASIDE, *(name for name in self._top_names if to_restore or name in snapshot)}
        for found in tree.walk(self.outputs, "", self._note):
            if found.entry.name.partition("/")[0] in taken:
                snapshot.setdefault(SET_ASIDE, Found(Entry(SET_ASIDE, "folder"), self.outputs))
                found = found._replace(entry=found.entry._replace(name=f"{SET_ASIDE}/{found.entry.name}"))
            snapshot[found.entry.name] = found
        return snapshot

    def put_back(self, entries: Sequence[Entry], contents: Contents) -> Snapshot:
        """Leaves none of the files if it cannot have all."""
        Path(self.outputs).mkdir(parents=True, exist_ok=True)
        placed: Snapshot = {}
        try:
            for entry in entries:
                path = self._home(entry.name)
                placed[entry.name] = Found(entry, path)
                if _make_way(path, entry):
                    tree.create(path, entry, contents(entry))
                placed[entry.name] = tree.look_at(path, entry.name) or placed[entry.name]
        except Exception:
            for found in placed.values():
                with suppress(OSError):
                    os.unlink(found.path)
            raise
        return placed

    def _home(self, name: str) -> str:
        top, slash, rest = name.partition("/")
        if top == SET_ASIDE:
            return self.outputs + slash + rest
        return os.path.join(self.workdir if top in self._top_names else self.outputs, name)

    def _walk_paths(self) -> Iterator[Found]:
        for path in self._paths:
            yield from _walk_path(self.workdir, path, self._note, left_out=(self.outputs,))

    def _note(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.left_out.add(error.filename)


def _walk_path(root: str, path: str, on_error: tree.OnError, left_out: Sequence[str]) -> Iterator[Found]:
    """What is at a relative path, after the folders that lead there. A link on the way is as far as it goes."""
    for name in map(str, reversed(PurePosixPath(path).parents[:-1])):
        step = next(tree.walk(os.path.join(root, name), name, on_error), None)
        if step and step.entry.kind in ("folder", "link"):
            yield step
        if not step or step.entry.kind != "folder":
            return
    yield from tree.walk(os.path.join(root, path), path, on_error, left_out)


def _leads_into(path: str, folder: str) -> bool:
    return Path(path).resolve().is_relative_to(folder)


def _make_way(path: str, entry: Entry) -> bool:
    """Whether the entry is still to be made. A link is replaced, as writing through it would change the project."""
    with suppress(FileNotFoundError):
        found = tree.look_at(path, entry.name)
        if found and found.entry.kind == entry.kind == "folder":
            return False
        (os.rmdir if found and found.entry.kind == "folder" else os.unlink)(path)
    return True
