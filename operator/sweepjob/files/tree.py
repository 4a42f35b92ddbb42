"""Reads and writes the entries of a folder on disk, and never follows a link.

Paths are strings here, as pathlib would take most of the time that a large folder needs.
"""

import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
lazy import ctypes

from sweepjob.files.parcel import Entry, Stored, read_pieces

_WRITE_BACK_BYTES = 32 * 2**20
_FEW_ENTRIES = 200


class ChangedError(Exception):
    """A file is no longer what was found."""


class Found(NamedTuple):
    """Two are equal only if nothing has touched the file in between."""

    entry: Entry
    path: str
    inode: int = 0
    ctime_ns: int = 0


type OnError = Callable[[OSError], None]
type Snapshot = dict[str, Found]
"""By name, with each folder before what it holds."""


def look_at(path: str, name: str) -> Found | None:
    """None for a socket, pipe or device, which holds nothing to keep."""
    facts = os.lstat(path)
    if stat.S_ISDIR(facts.st_mode):
        return Found(Entry(name, "folder"), path)
    if stat.S_ISLNK(facts.st_mode):
        return Found(Entry(name, "link", target=os.readlink(path)), path)
    if not stat.S_ISREG(facts.st_mode):
        return None
    entry = Entry(name, "program" if facts.st_mode & stat.S_IXUSR else "file", facts.st_size, facts.st_mtime_ns)
    return Found(entry, path, facts.st_ino, facts.st_ctime_ns)


def _fail(error: OSError) -> None:
    raise error


def walk(path: str, name: str, on_error: OnError = _fail, left_out: Container[str] = ()) -> Iterator[Found]:
    """What is at `path` and under it. With no `name`, only what is under it."""
    pending = [(path, name)]
    while pending:
        path, name = pending.pop()
        try:
            if path in left_out or not (found := look_at(path, name) if name else Found(Entry("", "folder"), path)):
                continue
            if name:
                yield found
            if found.entry.kind == "folder":
                prefix = f"{name}/" if name else ""
                pending += [(f"{path}/{inner}", prefix + inner) for inner in sorted(os.listdir(path), reverse=True)]
        except OSError as error:
            on_error(error)


def read(found: Found, *, may_grow: bool = False) -> Iterator[bytes]:
    """Raises ChangedError unless the pieces are the file as it was found."""
    entry = found.entry
    try:
        with open(found.path, "rb", buffering=0, opener=_open_plainly) as file:
            yield from read_pieces(file, entry.size)
            facts = os.fstat(file.fileno())
    except EOFError, FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError:
        raise ChangedError(f"{found.path} changed while it was read") from None
    now = Found(entry._replace(size=facts.st_size, mtime_ns=facts.st_mtime_ns), found.path, facts.st_ino)
    if not still_holds(found, now, may_grow=may_grow):
        raise ChangedError(f"{found.path} changed while it was read")


def still_holds(found: Found, now: Found | None, *, may_grow: bool = True) -> bool:
    """Whether what was found can still be read."""
    if now is None or now.inode != found.inode:
        return False
    return now.entry == found.entry or (may_grow and now.entry.size > found.entry.size)


def read_all(folder: str) -> Stored:
    snapshot = {found.entry.name: found for found in walk(folder, "")}
    return Stored([found.entry for found in snapshot.values()], lambda entry: read(snapshot[entry.name]))


def _open_plainly(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def create(path: str, entry: Entry, pieces: Iterable[bytes]) -> None:
    """Nothing may be at `path` yet. The umask decides who may read it."""
    if entry.kind == "folder":
        os.mkdir(path)
    elif entry.kind == "link":
        os.symlink(entry.target, path)
    else:
        mode = 0o777 if entry.kind == "program" else 0o666
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            _write(descriptor, pieces)
            _set_time(descriptor, entry.mtime_ns)
        finally:
            os.close(descriptor)


def _write(descriptor: int, pieces: Iterable[bytes]) -> None:
    cached = 0
    for piece in pieces:
        rest = memoryview(piece)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if (cached := cached + len(piece)) >= _WRITE_BACK_BYTES:
            # Starts the disk on it, so that little is left to sync and the page cache stays small.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            cached = 0


def _set_time(descriptor: int, mtime_ns: int) -> None:
    """Scripts often take the newest checkpoint by its time. A mount that has one owner for all files refuses this."""
    with suppress(PermissionError):
        os.utime(descriptor, ns=(mtime_ns, mtime_ns))


def sync(*paths: str | os.PathLike[str]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_all(folder: str | os.PathLike[str]) -> None:
    """Many files are synced far sooner with their whole file system, and a few sooner without."""
    few = list(islice(walk(os.fspath(folder), ""), _FEW_ENTRIES + 1))
    if len(few) <= _FEW_ENTRIES:
        sync(*(found.path for found in few if found.entry.kind != "link"), folder)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
