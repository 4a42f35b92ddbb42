"""Notices that the project's code has been edited, between two runs or two trials."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from sweepjob.api.base import Model
from sweepjob.api.spec import TrialSettings
from sweepjob.launch.commands import Trainer
from sweepjob.launch.versions import code_version
from sweepjob.local.sources import find_code
from sweepjob.local.store import Store

_log = logging.getLogger(__name__)

_FILES_NAMED = 3


class _Ledger(Model):
    digest: str = ""
    """Stands for the files as they were when one of them was last edited."""
    files: dict[str, str] = Field(default_factory=dict)
    """The digest of each."""
    written: set[str] = Field(default_factory=set)
    """Files that look like code, but appeared while trials ran."""


class ProjectCode:
    """Only an edit makes a new version. A file that comes or goes does nothing until some other one is edited."""

    def __init__(self, store: Store, settings: TrialSettings) -> None:
        self._project, self._path, self._settings = store.project, store.code_ledger, settings
        self._ledger = _Ledger()
        with suppress(FileNotFoundError, ValueError):
            self._ledger = _Ledger.model_validate(json.loads(self._path.read_bytes()))
        self._stamps: dict[str, object] = {}
        self.version()
        self._take_stock()

    def version(self) -> str:
        """That of a trial which starts now. It reads only the files whose time or size has changed."""
        known = self._ledger.files
        touched = {name: self._read(name) for name in known if self._is_touched(name)}
        edited = {name: text for name, text in touched.items() if text is not None and _digest(text) != known[name]}
        if edited:
            self._take_stock(edited)
        version = code_version(self._settings, self._ledger.digest)
        if edited:
            more = f" and {len(edited) - _FILES_NAMED} more" if len(edited) > _FILES_NAMED else ""
            names = ", ".join(map(repr, sorted(edited)[:_FILES_NAMED]))
            _log.warning("the code has changed, in %s%s. Trials from now on are marked %s", names, more, version)
        return version

    def close(self) -> None:
        """No trial runs any more."""
        new = self._find() - self._ledger.files.keys()
        self._save(self._ledger.model_copy(update={"written": new}))

    def _take_stock(self, edited: dict[str, bytes] | None = None) -> None:
        ledger, mentions = self._ledger, b"".join((edited or {}).values())
        # It was the user's after all, if their code has come to name it.
        written = {name for name in ledger.written if Path(name).stem.encode(errors="replace") not in mentions}
        files = {} if edited else dict(ledger.files)
        for name in self._find() - written - files.keys():
            # A manifest's edits are known for what they are.
            if (text := self._read(name)) is not None and not _is_manifest(name, text):
                files[name] = _digest(text)
        digest = _digest(repr(sorted(files.items())).encode()) if edited or not ledger.digest else ledger.digest
        self._save(_Ledger(digest=digest, files=files, written=written))

    def _find(self) -> set[str]:
        return find_code(self._project, Trainer.find(self._settings).words)

    def _is_touched(self, name: str) -> bool:
        with suppress(OSError):
            facts = os.stat(f"{self._project}/{name}")  # noqa: PTH116  A Path would take longer than the call.
            before, self._stamps[name] = self._stamps.get(name), (facts.st_size, facts.st_ctime_ns, facts.st_ino)
            return before != self._stamps[name]
        return False

    def _read(self, name: str) -> bytes | None:
        with suppress(OSError):
            return (self._project / name).read_bytes()
        return None

    def _save(self, ledger: _Ledger) -> None:
        if ledger != self._ledger:
            self._ledger, draft = ledger, self._path.with_suffix(".new")
            draft.write_text(json.dumps(ledger.model_dump(), default=sorted))
            draft.replace(self._path)


def _is_manifest(name: str, text: bytes) -> bool:
    return name.endswith((".yaml", ".yml", ".json")) and b"SweepJob" in text


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
