"""Stores each trial's files as objects under its name.

A bucket can replace only one object at a time, so a save counts once the trial's index names its objects. A file whose
key the earlier save still needs goes to a spare key, and is moved to its own name after the trainer's last save.
Before any object is written or given up, its key is noted, so that leftovers are found and nothing else is removed.
"""

import errno
import json
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import NamedTuple

from sweepjob.files.parcel import Entry, Parcel, Stored
from sweepjob.vault.objects import PART_BYTES, Objects
from sweepjob.vault.place import OWN_FOLDER, check_held

_INDEXES, _NOTES, _SPARES = (f"{OWN_FOLDER}/{name}" for name in ("indexes", "notes", "spares"))
_PARALLEL_FILES = 16
_PARALLEL_BYTES = 4 * PART_BYTES
_LARGEST_READ_AHEAD = _PARALLEL_BYTES // _PARALLEL_FILES
_UNWRITTEN = ""
"""In place of an etag."""
_RELIST_SECONDS = 30
_LONGEST_NAME = 700
_UNFIT_FOR_A_KEY = re.compile(r"[\x00-\x1f\x7f-\x9f\\\ud800-\udfff]")


class _Kept(NamedTuple):
    entry: Entry
    key: str = ""
    """Folders and links are in the index alone."""
    etag: str | None = None


class _Index(NamedTuple):
    files: dict[str, _Kept]
    is_last: bool = False

    @property
    def keys(self) -> set[str]:
        return {kept.key for kept in self.files.values() if kept.key}

    @property
    def size(self) -> int:
        return sum(kept.entry.size for kept in self.files.values())


class _Note(NamedTuple):
    keys: Sequence[str] = ()
    """To be removed unless the index names them."""
    is_the_vaults: bool = True
    """Otherwise `unpack` wrote it, which may be at work while a vault starts."""


class Bucket:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._sizes: dict[str, int | None] = {}
        """None for a trial that was dropped."""
        self._listed_at = -float("inf")
        self._is_the_vault = False
        self._in_doubt: set[str] = set()
        """Trials whose new index was not confirmed, and may yet arrive."""

    def recover(self) -> None:
        self._is_the_vault = True
        self._objects.write(f"{OWN_FOLDER}/probe", b"")
        self._objects.remove([f"{OWN_FOLDER}/probe"])
        for trial in self._objects.names(_NOTES):
            if self._note(trial).is_the_vaults:
                self.tidy(trial)

    def sizes(self) -> dict[str, int]:
        if time.monotonic() > self._listed_at + _RELIST_SECONDS:
            unknown = [trial for trial in self._objects.names(_INDEXES) if trial not in self._sizes]
            with ThreadPoolExecutor(_PARALLEL_FILES) as pool:
                indexes = pool.map(self._index, unknown, buffersize=_PARALLEL_FILES)
                for trial, index in zip(unknown, indexes, strict=True):
                    self._sizes.setdefault(trial, index and index.size)
            self._listed_at = time.monotonic()
        return {trial: size for trial, size in self._sizes.copy().items() if size is not None}

    def shortfall(self, entries: Sequence[Entry], promised_bytes: int) -> int:
        return 0

    def store(self, trial: str, parcel: Parcel, *, is_last: bool) -> None:
        earlier = self._index(trial) or _Index({})
        index = _Index(dict(_plan(trial, parcel.entries, earlier)), is_last)
        own_keys = filter(None, (_own_key(trial, entry) for entry in parcel.entries))
        self._add_to_note(trial, {*earlier.keys, *index.keys, *own_keys})
        index.files.update((kept.entry.name, kept) for kept in self._upload(list(index.files.values()), parcel))
        parcel.check_seal()
        self._commit(trial, index)

    @contextmanager
    def reading(self, trial: str) -> Iterator[Stored | None]:
        if (index := self._index(trial)) is None:
            yield None
            return
        files = [kept for kept in index.files.values() if kept.key]
        there = set(self._objects.names(trial))
        for kept in files:
            if kept.key.startswith(f"{trial}/") and kept.entry.name not in there:
                raise _lost(kept)
        small = (kept for kept in files if kept.entry.size <= _LARGEST_READ_AHEAD)
        with ThreadPoolExecutor(_PARALLEL_FILES) as pool:
            ahead = pool.map(lambda kept: b"".join(self._read(kept)), small, buffersize=_PARALLEL_FILES)

            def contents(entry: Entry) -> Iterable[bytes]:
                is_small = entry.size <= _LARGEST_READ_AHEAD
                return [next(ahead)] if is_small else self._read(index.files[entry.name])

            yield Stored([kept.entry for kept in index.files.values()], contents)

    def drop(self, trial: str) -> None:
        if index := self._index(trial):
            self._add_to_note(trial, index.keys)
            self._objects.remove([f"{_INDEXES}/{trial}"])
        self._sizes[trial] = None
        self._in_doubt.discard(trial)

    def tidy(self, trial: str) -> None:
        if trial in self._in_doubt:
            return
        index = self._index(trial) or _Index({})
        self._objects.remove(set(self._note(trial).keys) - index.keys)
        astray = [kept for kept in index.files.values() if _own_key(trial, kept.entry) not in ("", kept.key)]
        if index.is_last and astray:

            def bring_home(kept: _Kept) -> _Kept:
                key = _own_key(trial, kept.entry)
                return kept._replace(key=key, etag=self._objects.copy(kept.key, key, kept.entry.size))

            with ThreadPoolExecutor(_PARALLEL_FILES // 4) as pool:
                index.files.update((kept.entry.name, kept) for kept in pool.map(bring_home, astray))
            self._commit(trial, index)
            self._objects.remove({kept.key for kept in astray})
        self._objects.remove([f"{_NOTES}/{trial}"])

    def _upload(self, files: Iterable[_Kept], parcel: Parcel) -> Iterator[_Kept]:
        """Small files go up side by side, and a large one in parts."""
        under_way: deque[tuple[Future[_Kept], int]] = deque()

        def write(kept: _Kept, content: bytes) -> _Kept:
            return kept._replace(etag=self._objects.write(kept.key, content))

        with ThreadPoolExecutor(_PARALLEL_FILES) as pool:
            for kept in files:
                if not kept.key or kept.etag != _UNWRITTEN:
                    continue
                while len(under_way) > _PARALLEL_FILES or sum(size for _, size in under_way) > _PARALLEL_BYTES:
                    yield under_way.popleft()[0].result()
                pieces, size = parcel.contents(kept.entry), kept.entry.size
                if size > PART_BYTES:
                    yield kept._replace(etag=self._objects.write_in_parts(kept.key, pieces, size))
                else:
                    under_way.append((pool.submit(write, kept, b"".join(pieces)), size))
            yield from (future.result() for future, _ in under_way)

    def _read(self, kept: _Kept) -> Iterator[bytes]:
        try:
            yield from self._objects.read(kept.key, kept.etag)
        except FileNotFoundError:
            raise _lost(kept) from None

    def _commit(self, trial: str, index: _Index) -> None:
        self._in_doubt.add(trial)
        document = {"is_last": index.is_last, "files": list(index.files.values())}
        self._objects.write(f"{_INDEXES}/{trial}", json.dumps(document).encode())
        self._in_doubt.remove(trial)
        self._sizes[trial] = index.size

    def _index(self, trial: str) -> _Index | None:
        with suppress(FileNotFoundError):
            document = json.loads(b"".join(self._objects.read(f"{_INDEXES}/{trial}")))
            files = {entry[0]: _Kept(Entry(*entry), key, etag) for entry, key, etag in document["files"]}
            return _Index(files, document["is_last"])
        return None

    def _note(self, trial: str) -> _Note:
        with suppress(FileNotFoundError):
            return _Note(**json.loads(b"".join(self._objects.read(f"{_NOTES}/{trial}"))))
        return _Note()

    def _add_to_note(self, trial: str, keys: set[str]) -> None:
        note = _Note(sorted(keys.union(self._note(trial).keys)), self._is_the_vault)
        self._objects.write(f"{_NOTES}/{trial}", json.dumps(note._asdict()).encode())


def _plan(trial: str, entries: Iterable[Entry], earlier: _Index) -> Iterator[tuple[str, _Kept]]:
    save = token_hex(4)
    # Some servers keep objects as files, where one key cannot be the start of another's path.
    taken = earlier.keys | {f"{trial}/{name}" for name, kept in earlier.files.items() if kept.entry.kind == "folder"}
    blocked: set[str] = set()
    for number, entry in enumerate(entries):
        held = earlier.files.get(entry.name)
        if not entry.is_file:
            if entry.parent in blocked or (held and held.key):
                blocked.add(entry.name)
            yield entry.name, _Kept(entry)
        elif entry.is_enclosed:
            key = _own_key(trial, entry)
            is_free = key and key not in taken and entry.parent not in blocked
            yield entry.name, _Kept(entry, key if is_free else f"{_SPARES}/{trial}-{save}-{number}", _UNWRITTEN)
        else:
            check_held(entry, held and held.entry)
            yield entry.name, earlier.files[entry.name]


def _lost(kept: _Kept) -> OSError:
    return OSError(errno.ENODATA, f"{kept.key} has been removed from the bucket or replaced")


def _own_key(trial: str, entry: Entry) -> str:
    """Empty if it can have none."""
    is_fit = entry.is_file and not _UNFIT_FOR_A_KEY.search(entry.name) and len(entry.name.encode()) <= _LONGEST_NAME
    return f"{trial}/{entry.name}" if is_fit else ""
