"""Copies a trial's paths to and from its output folder, where that is on the user's own claim."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from sweepjob.files import tree
from sweepjob.files.parcel import Contents, Entry
from sweepjob.files.tree import Snapshot
from sweepjob.files.workspace import Workspace, walk_path

SET_ASIDE = "working-folder"
"""Takes a file whose name the trainer has used in the output folder too."""
_DRAFT, _READY = ".sweepjob-draft", ".sweepjob-ready"


class Copier:
    """A copy is drafted whole, and only then moved into place. The next attempt finishes a move that was cut off."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._outputs = workspace, Path(workspace.outputs)
        with suppress(OSError):
            self._move_in()
        self._replaceable = self._look()
        """What the trainer has not written there itself in this attempt, unless it has changed since."""

    def restore(self) -> Snapshot:
        self._move_in()
        copies = self._look()
        sources = {name: found for name, found in copies.items() if name.partition("/")[0] != SET_ASIDE}
        for name, found in copies.items():
            if name.startswith(f"{SET_ASIDE}/"):
                sources[name.removeprefix(f"{SET_ASIDE}/")] = found
        entries = [found.entry._replace(name=name) for name, found in sorted(sources.items())]
        folders = {"", *(entry.name for entry in entries if entry.kind == "folder")}
        entries = [entry for entry in entries if entry.parent in folders]
        return self._workspace.put_back(entries, lambda entry: tree.read(sources[entry.name]))

    def copy(self, entries: list[Entry], contents: Contents, earlier: Snapshot) -> None:
        """`earlier` is what was last copied or restored."""
        draft, present = self._outputs / _DRAFT, self._look()
        names = self._choose_names(entries, present)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            for entry in entries:
                if entry.is_enclosed or names[entry.name] not in present:
                    (path := draft / names[entry.name]).parent.mkdir(parents=True, exist_ok=True)
                    tree.create(str(path), entry, contents(entry))
            tree.sync_all(draft)
            draft.rename(self._outputs / _READY)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._move_in()
        for name in reversed(earlier):
            if name not in names:
                self._remove(f"{SET_ASIDE}/{name}" if f"{SET_ASIDE}/{name}" in present else name, present)
        ours = set(names.values())
        self._replaceable |= {name: found for name, found in self._look().items() if name in ours}

    def _choose_names(self, entries: list[Entry], present: Snapshot) -> dict[str, str]:
        names: dict[str, str] = {}
        for entry in entries:
            aside, there = f"{SET_ASIDE}/{entry.name}", present.get(entry.name)
            if entry.kind == "folder":
                clashes = there is not None and there.entry.kind != "folder"
            else:
                is_ours = there is None or (there == self._replaceable.get(entry.name) and there.entry.kind != "folder")
                clashes = aside in present or not is_ours
            names[entry.name] = aside if clashes or names.get(entry.parent, "") != entry.parent else entry.name
        return names

    def _remove(self, name: str, present: Snapshot) -> None:
        if (found := present.get(name)) and found == self._replaceable.get(name):
            with suppress(OSError):
                (os.rmdir if found.entry.kind == "folder" else os.unlink)(found.path)

    def _move_in(self) -> None:
        if not (ready := self._outputs / _READY).is_dir():
            return
        changed = {self._outputs}
        for found in list(tree.walk(str(ready), "")):
            path = self._outputs / found.entry.name
            changed.add(path.parent)
            if found.entry.kind == "folder":
                path.mkdir(exist_ok=True)
            else:
                os.replace(found.path, path)
        tree.sync(*changed)
        shutil.rmtree(ready)

    def _look(self) -> Snapshot:
        paths = [*self._workspace.paths, *(f"{SET_ASIDE}/{path}" for path in self._workspace.paths)]
        walks = (walk_path(str(self._outputs), path, lambda _: None) for path in paths)
        return {found.entry.name: found for walk in walks for found in walk}
