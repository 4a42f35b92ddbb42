"""Tells a whole checkpoint from one that a trainer is still writing, or was writing when it died."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
lazy import zipfile

from sweepjob.files.tree import Found, Snapshot

REST_SECONDS = 2.0
BRIEF_REST_SECONDS = 0.05
_RESTLESS_LOOKS = 20
_LEFT_OPEN_SECONDS = 30
_LEFT_OPEN_GROWTH = 8 * 2**20
_BLOCK_BYTES = 4096
_LONGEST_TENSOR_HEADER = 2**24
_LOG = re.compile(
    r"\.(log|out|err|csv|tsv|jsonl|wandb)$|tfevents[^/]*$|(^|/|[-_.])logs?([-_.][^/]*)?\.txt$|(^|/)(wandb|mlruns)/"
)


def is_log(name: str) -> bool:
    """A file that is added to all the time, and of which any start is of use."""
    return bool(_LOG.search(name))


def without_logs(snapshot: Snapshot) -> Snapshot:
    return {name: found for name, found in snapshot.items() if found.entry.kind != "folder" and not is_log(name)}


class Rest:
    """Follows the looks at a trial's files."""

    def __init__(self) -> None:
        self._last: Snapshot = {}
        self._changed_at = self.reached_at = time.monotonic()
        self._restless_looks = 0
        self._open_since: dict[str, tuple[float, Found]] = {}
        self.being_written: Snapshot = {}
        self.left_open: set[str] = set()
        """Files that stay open and hardly grow, such as a database. Waiting for them would be for ever."""

    def follow(self, snapshot: Snapshot) -> bool:
        """Whether the files are at rest, or are so restless that a brief rest is all that can be had."""
        now, files = time.monotonic(), without_logs(snapshot)
        if files != self._last or self._open_since:
            self._note_open(files, now)
        if self.being_written or not self._is_unchanged(files):
            self._changed_at = now
            self._restless_looks += not self.being_written
        elif now - self._changed_at >= REST_SECONDS:
            self._restless_looks, self.reached_at = 0, now
        self._last = files
        return self.reached_at == now or (self._restless_looks >= _RESTLESS_LOOKS and not self.being_written)

    def catch(self, look: Callable[[], Snapshot]) -> Snapshot | None:
        """The files, if they are at rest just now."""
        if not self.follow(snapshot := look()):
            return None
        if self._restless_looks:
            time.sleep(BRIEF_REST_SECONDS)
            if not self._is_unchanged(without_logs(snapshot := look())):
                return None
            self.reached_at = time.monotonic()
        return snapshot

    def _is_unchanged(self, files: Snapshot) -> bool:
        return all(name in self.left_open for name, _ in files.items() ^ self._last.items())

    def _note_open(self, files: Snapshot, now: float) -> None:
        paths = set(_open_for_writing()) if files else set()
        opened = {name: found for name, found in files.items() if found.path in paths}
        earlier, self._open_since = self._open_since, {}
        for name, found in opened.items():
            since, first = earlier.get(name, (now, found))
            is_idle = first.inode == found.inode and 0 <= found.entry.size - first.entry.size < _LEFT_OPEN_GROWTH
            self._open_since[name] = (since, first) if is_idle else (now, found)
        self.left_open = {name for name, (since, _) in self._open_since.items() if now - since >= _LEFT_OPEN_SECONDS}
        self.being_written = {name: found for name, found in opened.items() if name not in self.left_open}


def _open_for_writing() -> Iterator[str]:
    """By any process that can be seen from here. The mode of a descriptor's link tells how it was opened."""
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), os.scandir(f"/proc/{process}/fd") as links:
            for link in links:
                with suppress(OSError):
                    if link.stat(follow_symlinks=False).st_mode & 0o200:
                        yield os.readlink(link)


def find_torn(snapshot: Snapshot, stored: Snapshot, last_open: Snapshot) -> str | None:
    """A file that a trainer which did not end well has left half-written, as far as that can be told."""
    for name, found in without_logs(snapshot).items():
        if found.entry.is_file and found != stored.get(name):
            is_whole = _is_whole_by_format(found)
            if is_whole is None:
                is_whole = found != last_open.get(name) and not _has_shrunk(found, stored.get(name))
            if not is_whole:
                return name
    return None


def _has_shrunk(found: Found, earlier: Found | None) -> bool:
    """By more than a checkpoint varies, or to where a buffer would end."""
    size, full = found.entry.size, earlier.entry.size if earlier else 0
    return size < 0.9 * full or (size < full and size % _BLOCK_BYTES == 0)


def _is_whole_by_format(found: Found) -> bool | None:
    """PyTorch, Keras and NumPy write zip archives, which end in their index. Safetensors starts with its lengths."""
    with suppress(OSError), open(found.path, "rb") as file:
        start = file.read(8)
        if start.startswith(b"PK\3\4"):
            return zipfile.is_zipfile(file)
        if found.path.endswith(".safetensors") and (length := int.from_bytes(start, "little")) < _LONGEST_TENSOR_HEADER:
            try:
                ends = [each["data_offsets"][1] for each in json.loads(file.read(length)).values() if "dtype" in each]
                return bool(found.entry.size >= len(start) + length + max(ends, default=0))
            except AttributeError, LookupError, TypeError, ValueError:
                return False
    return None
