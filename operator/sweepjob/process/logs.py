"""Keeps a runaway log file from filling the disk: its start and its end stay."""

import mmap
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from time import sleep

from sweepjob.values.log_notes import left_out

KEPT_BYTES = 32 * 2**20
"""Of the start, and at least that much of the end."""

_PIECE_BYTES = 2**16


class Trimmer:
    def __init__(self, log: Path) -> None:
        self._log, self._freed_until = log, KEPT_BYTES

    def trim(self, read_by_others: int) -> None:
        """Punches a hole, where the file system can, so the writer and the readers all keep their places."""
        while read_by_others > self._freed_until + 2 * KEPT_BYTES:
            with (
                suppress(OSError),
                self._log.open("r+b") as file,
                mmap.mmap(file.fileno(), KEPT_BYTES, offset=self._freed_until) as past,
            ):
                past.madvise(getattr(mmap, "MADV_REMOVE", mmap.MADV_NORMAL))
            self._freed_until += KEPT_BYTES

    def close(self) -> None:
        """Once nothing writes any more, puts a line of text in the hole's place. With no room for that, it stays."""
        draft = self._log.with_suffix(".partial")
        if self._freed_until == KEPT_BYTES:
            return
        with suppress(OSError):
            with self._log.open("rb") as old, draft.open("wb") as new:
                start, resumes_at = old.read(KEPT_BYTES), old.seek(-KEPT_BYTES, os.SEEK_END)
                start = start[: start.rfind(b"\n", -_PIECE_BYTES) + 1 or None]
                if (broken := old.readline(_PIECE_BYTES)).endswith(b"\n"):
                    resumes_at += len(broken)
                new.writelines([start, b"" if start.endswith(b"\n") else b"\n", left_out(resumes_at - len(start))])
                old.seek(resumes_at)
                shutil.copyfileobj(old, new)
            draft.replace(self._log)
        draft.unlink(missing_ok=True)


def read_log(log: Path, is_growing: Callable[[], bool]) -> Iterator[bytes]:
    """A line of text stands for the hole in a log that is still being written, or whose run was killed."""
    with log.open("rb", buffering=0) as file:
        while True:
            was_growing = is_growing()
            while piece := file.read(_PIECE_BYTES - file.tell() % _PIECE_BYTES):
                start = file.tell() - len(piece)
                if not piece.strip(b"\0") and start >= KEPT_BYTES:
                    if (data := file.seek(start, os.SEEK_DATA)) > start:
                        yield b"\n" + left_out(data - start)
                        continue
                    file.seek(start + len(piece))
                yield piece
            if not was_growing:
                return
            sleep(0.2)
