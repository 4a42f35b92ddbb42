"""Copies a trial's paths to and from its output folder, where that is on the user's own claim."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sweepjob.files import tree
from sweepjob.files.parcel import Contents, Entry, Stored
from sweepjob.files.tree import Found

SET_ASIDE = "working-folder"
"""Takes a file whose name the trainer has used in the output folder too."""
RECORD = ".sweepjob-copies"
"""Tells the copies from what the trainer wrote there itself, which is never replaced or removed."""
_DRAFT, _READY = ".sweepjob-draft", ".sweepjob-ready"

type _Record = dict[str, Entry]
"""Each copy, by the name of its original."""


class Copier:
    """A copy is drafted whole, and only then moved into place. The next attempt finishes a move that was cut off."""

    def __init__(self, outputs: Path) -> None:
        self._outputs = outputs

    def stored(self) -> Stored:
        self._move_in()
        copies = self._intact(_read_record(self._outputs))
        entries = [found.entry._replace(name=name) for name, found in copies.items()]
        return Stored(entries, lambda entry: tree.read(copies[entry.name]))

    def copy(self, entries: Sequence[Entry], contents: Contents) -> None:
        self._move_in()
        draft, copies = self._outputs / _DRAFT, self._intact(_read_record(self._outputs))
        record: _Record = {}
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            for entry in entries:
                if not entry.is_enclosed and entry.name in copies:
                    record[entry.name] = copies[entry.name].entry
                    continue
                name = self._choose_name(entry, copies.get(entry.name), record.get(entry.parent))
                (path := draft / name).parent.mkdir(parents=True, exist_ok=True)
                tree.create(str(path), entry, contents(entry))
                record[entry.name] = next(tree.walk(str(path), name)).entry
            (draft / RECORD).write_text(json.dumps(record))
            tree.sync_all(draft)
            draft.rename(self._outputs / _READY)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._move_in()

    def _choose_name(self, entry: Entry, earlier: Found | None, parent: Entry | None) -> str:
        there = self._look_at(entry.name)
        is_free = there is None or there.entry.kind == entry.kind == "folder"
        is_ours = there == earlier and "folder" not in (entry.kind, there and there.entry.kind)
        is_parent_aside = parent is not None and parent.name != entry.parent
        return entry.name if (is_free or is_ours) and not is_parent_aside else f"{SET_ASIDE}/{entry.name}"

    def _move_in(self) -> None:
        """The record goes last, so that all else can be done again."""
        ready = self._outputs / _READY
        if record := _read_record(ready):
            names = {entry.name for entry in record.values()}
            for found in reversed(self._intact(_read_record(self._outputs)).values()):
                if found.entry.name not in names:
                    with suppress(OSError):
                        (os.rmdir if found.entry.kind == "folder" else os.unlink)(found.path)
            for found in list(tree.walk(str(ready), "", left_out=[str(ready / RECORD)])):
                if found.entry.kind == "folder":
                    (self._outputs / found.entry.name).mkdir(exist_ok=True)
                else:
                    os.replace(found.path, self._outputs / found.entry.name)
            tree.sync(*{(self._outputs / name).parent for name in names})
            os.replace(ready / RECORD, self._outputs / RECORD)
            tree.sync(self._outputs)
        shutil.rmtree(ready, ignore_errors=True)

    def _intact(self, record: _Record) -> dict[str, Found]:
        intact: dict[str, Found] = {}
        for name, entry in record.items():
            parent = name.rpartition("/")[0]
            if (not parent or parent in intact) and (found := self._look_at(entry.name)) and found.entry == entry:
                intact[name] = found
        return intact

    def _look_at(self, name: str) -> Found | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return tree.look_at(f"{self._outputs}/{name}", name)
        return None


def _read_record(folder: Path) -> _Record:
    with suppress(FileNotFoundError):
        return {name: Entry(*fields) for name, fields in json.loads((folder / RECORD).read_text()).items()}
    return {}
