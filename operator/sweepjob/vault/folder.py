"""Stores each trial's files in a folder of its name.

A save is drafted beside it, with hard links to the files that stay, and takes its place by two renames. If the vault
dies between those, the earlier save is found under `replaced` and put back.
"""

import errno
import fcntl
import logging
import os
import shutil
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from sweepjob.files import tree
from sweepjob.files.parcel import Entry, Parcel, Stored
from sweepjob.vault.place import OWN_FOLDER, TRIAL_NAME, NotHeldError, check_held

_log = logging.getLogger(__name__)

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK, errno.ENOSYS)


class Folder:
    def __init__(self, root: Path) -> None:
        self._root, self._own = root, root / OWN_FOLDER
        self._drafts, self._replaced, self._trash = (self._own / name for name in ("drafts", "replaced", "trash"))
        self._sizes: dict[str, tuple[tuple[int, int], int]] = {}
        self._emptying = threading.Lock()

    def recover(self) -> None:
        self._lay_out()
        for earlier in list(self._replaced.iterdir()):
            self._settle(earlier.name)
        for draft in list(self._drafts.iterdir()):
            self._discard(draft)
        self._empty_trash()
        try:
            (self._own / "probe").write_text("probe")
        except OSError as error:
            # Room can be made on a full disk.
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
        (self._own / "probe").unlink(missing_ok=True)

    def sizes(self) -> dict[str, int]:
        sizes = {}
        # In this order, a trial that is between its two renames is seen at least once.
        for folder in (self._root, self._replaced, self._root):
            with os.scandir(folder) as entries:
                for entry in entries:
                    if TRIAL_NAME.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            sizes[entry.name] = self._measure(entry)
        return sizes

    def shortfall(self, entries: Sequence[Entry], promised_bytes: int) -> int:
        is_emptied = self._empty_trash()
        disk = os.statvfs(self._root)
        # A network file system's blocks are those of its transfers.
        block = min(disk.f_frsize, 4096)
        needed = sum(-(-entry.size // block) * block for entry in entries if entry.is_enclosed)
        lacking = max(0, needed + promised_bytes - disk.f_bavail * disk.f_frsize) if needed and disk.f_blocks else 0
        if lacking and not is_emptied:
            raise BlockingIOError("the disk is full until a download has ended")
        return lacking

    def store(self, trial: str, parcel: Parcel, *, is_last: bool) -> None:
        self._lay_out()
        self._settle(trial)
        home, draft = self._root / trial, self._drafts / f"{trial}.{token_hex(4)}"
        earlier = {}
        if home.is_dir() and not all(entry.is_enclosed for entry in parcel.entries):
            earlier = {found.entry.name: found for found in tree.walk(str(home), "")}
        draft.mkdir()
        try:
            for entry in parcel.entries:
                if entry.is_enclosed:
                    tree.create(f"{draft}/{entry.name}", entry, parcel.contents(entry))
                else:
                    _reuse(earlier.get(entry.name), entry, f"{draft}/{entry.name}")
            parcel.check_seal()
            tree.sync_all(draft)
            with suppress(FileNotFoundError):
                home.rename(self._replaced / trial)
            draft.rename(home)
            tree.sync(self._root, self._replaced)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            self._settle(trial)

    @contextmanager
    def reading(self, trial: str) -> Iterator[Stored | None]:
        with ExitStack() as stack:
            with suppress(FileNotFoundError):
                stack.enter_context(self._locked(trial, fcntl.LOCK_SH))
            for path in (self._root / trial, self._replaced / trial, self._root / trial):
                with suppress(FileNotFoundError):
                    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                    break
            else:
                yield None
                return
            stack.callback(os.close, descriptor)
            # This path follows the folder if a newer save moves it aside.
            yield tree.read_all(f"/proc/self/fd/{descriptor}")

    def drop(self, trial: str) -> None:
        self._settle(trial)
        with suppress(FileNotFoundError):
            self._discard(self._root / trial)
        tree.sync(self._root)

    def tidy(self, trial: str) -> None:
        self._empty_trash()

    def _lay_out(self) -> None:
        if not (self._own / "readers").exists():
            for folder in (self._drafts, self._replaced, self._trash):
                folder.mkdir(parents=True, exist_ok=True)
            (self._own / "readers").touch()
            tree.sync(self._own, self._root, self._root.parent)

    def _measure(self, folder: os.DirEntry[str]) -> int:
        facts = folder.stat()
        version, size = self._sizes.get(folder.name, (None, 0))
        if version != (facts.st_ino, facts.st_ctime_ns):
            size = sum(found.entry.size for found in tree.walk(folder.path, "", lambda _: None))
            self._sizes[folder.name] = (facts.st_ino, facts.st_ctime_ns), size
        return size

    def _settle(self, trial: str) -> None:
        if (earlier := self._replaced / trial).exists():
            if (self._root / trial).exists():
                self._discard(earlier)
            else:
                earlier.rename(self._root / trial)

    def _discard(self, path: Path) -> None:
        """By a rename first, so that half a folder is never left under a name that counts."""
        path.rename(self._trash / f"{path.name}.{token_hex(4)}")

    def _empty_trash(self) -> bool:
        """False if a part is being downloaded, which goes at a later time."""
        is_emptied = True
        with self._emptying:
            for path in list(self._trash.iterdir()):
                try:
                    with self._locked(path.name.partition(".")[0], fcntl.LOCK_EX | fcntl.LOCK_NB):
                        pass
                except BlockingIOError, PermissionError:
                    is_emptied = False
                else:
                    shutil.rmtree(path, onexc=lambda _, name, error: _log.warning("%s stays: %s", name, error))
        return is_emptied

    @contextmanager
    def _locked(self, trial: str, how: int) -> Iterator[None]:
        """Each trial has a byte of one file, as a full disk would allow no new one. It binds only other processes."""
        byte = zlib.crc32(trial.encode()) >> 1
        fcntl.lockf(self._readers, how, 1, byte)
        try:
            yield
        finally:
            fcntl.lockf(self._readers, fcntl.LOCK_UN, 1, byte)

    @cached_property
    def _readers(self) -> int:
        return os.open(self._own / "readers", os.O_RDWR)


def _reuse(held: tree.Found | None, entry: Entry, path: str) -> None:
    if held is None:
        raise NotHeldError(entry.name)
    check_held(entry, held.entry)
    try:
        os.link(held.path, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        tree.create(path, entry, tree.read(held))
