"""The file that holds an attempt's MLflow metrics, from all its processes, in the order in which they were logged."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.sources.mlflow.points import Point, make_point
from sweepjob.metrics.values import is_too_deep
from sweepjob.trainer_path.sweepjob_mlflow import JOURNAL_FILE, encode_entry, open_journal

_PIECE_BYTES = 64 * 1024
_MAX_LINE_BYTES = 8 * 1024 * 1024
"""More than the largest request can take up here."""


class Entry(NamedTuple):
    """The metrics of one call."""

    run_id: str
    points: list[Point]
    process: int | None
    """None if a client without the plugin sent them. They then stand where they arrived, and their rank is unknown."""
    is_rank_zero: bool


class Journal:
    """Any thread may append, and one reads."""

    def __init__(self, folder: Path, notes: Notes) -> None:
        self._path = folder / JOURNAL_FILE
        self._file = os.fdopen(open_journal(self._path), "ab", buffering=0)
        self._notes = notes
        self._offset = 0
        self._partial = b""

    def append(self, run_id: str, points: list[Point]) -> None:
        self._file.write(encode_entry(run_id, points, None, is_rank_zero=True))

    def read(self) -> list[Entry] | None:
        """The entries in the next piece of the file, or None if there is no such piece."""
        if self._file.closed or not (piece := os.pread(self._file.fileno(), _PIECE_BYTES, self._offset)):
            return None
        self._offset += len(piece)
        *lines, partial = (self._partial + piece).split(b"\n")
        self._partial = partial[:_MAX_LINE_BYTES]
        return [entry for line in lines if line and (entry := self._decode(line))]

    def discard(self) -> None:
        self._file.close()
        with suppress(OSError):
            self._path.unlink()

    def _decode(self, line: bytes) -> Entry | None:
        with suppress(OverflowError, TypeError, ValueError):
            if not is_too_deep(text := line.decode()):
                run_id, points, process, is_rank_zero = json.loads(text)
                process = None if process is None else int(process)
                return Entry(str(run_id), [make_point(*point) for point in points], process, bool(is_rank_zero))
        self._notes.add(
            "mlflow journal", "The metrics of an MLflow call were lost: its process was killed, or the disk is full."
        )
        return None
