"""Reads the records in a run's `.wandb` file while it is being written.

The file has LevelDB's log format, after a header of its own. It is cut into blocks, which chunks fill without
crossing them. A chunk is a whole record or a part of one.
"""

import os
import struct
import zlib
from array import array
from bisect import bisect_right
from pathlib import Path
from typing import overload

from sweepjob.metrics.protobuf import Data

_FILE_HEADER = b":W&B\xe1\xbe\0"
_BLOCK_BYTES = 32 * 1024
_CHUNK_HEADER = struct.Struct("<IHB")
"""The CRC-32 of the type and the payload, the payload's length, and the type."""
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_MAX_BYTES_IN_MEMORY = 1024 * 1024


def read_at(path: Path, offset: int, length: int) -> bytes:
    # Opening the file anew, unlike asking for its size, makes NFS look for what another mount wrote.
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.pread(descriptor, length, offset)
    finally:
        os.close(descriptor)


class _SplitRecord:
    """A record in several chunks. It stays on disk, since a row may hold a list of any size beside its metrics."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets = array("q")
        self._bounds = array("q", [0])
        """Where in the record each chunk starts, and where the last one ends."""
        self._chunk, self._chunk_start = b"", 0

    def add(self, offset: int, length: int) -> None:
        self._offsets.append(offset)
        self._bounds.append(len(self) + length)

    def __len__(self) -> int:
        return self._bounds[-1]

    @overload
    def __getitem__(self, index: int, /) -> int: ...
    @overload
    def __getitem__(self, part: slice, /) -> bytes: ...
    def __getitem__(self, where: int | slice, /) -> int | bytes:
        if isinstance(where, int):
            return self[where : where + 1][0]
        (position, end, _), pieces = where.indices(len(self)), []
        while position < end:
            if not 0 <= position - self._chunk_start < len(self._chunk):
                self._load(bisect_right(self._bounds, position) - 1)
            pieces.append(self._chunk[position - self._chunk_start : end - self._chunk_start])
            position = self._chunk_start + len(self._chunk)
        return b"".join(pieces)

    def _load(self, index: int) -> None:
        start, end = self._bounds[index : index + 2]
        self._chunk, self._chunk_start = read_at(self._path, self._offsets[index], end - start), start
        if len(self._chunk) < end - start:
            raise OSError("it was cut short")


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._split: _SplitRecord | None = None
        self.damaged_at: int | None = None
        """The first place at which something had to be skipped."""

    def read(self) -> list[Data] | None:
        """The records that end in the next block, or None if it has nothing new. Raises OSError and ValueError."""
        room = _BLOCK_BYTES - self._offset % _BLOCK_BYTES
        block = read_at(self._path, self._offset, room)
        position = 0 if self._offset else self._pass_file_header(block)
        records: list[Data] = []
        while (start := position + _CHUNK_HEADER.size) <= len(block):
            checksum, length, kind = _CHUNK_HEADER.unpack_from(block, position)
            end = start + length
            fits = _WHOLE <= kind <= _LAST and end <= room
            if fits and end > len(block):
                break  # The rest is yet to be written.
            if not fits or zlib.crc32(block[start - 1 : end]) != checksum:
                self._split, self.damaged_at = None, self.damaged_at or self._offset + position
            elif kind == _WHOLE:
                self._split = None
                records.append(block[start:end])
            else:
                records += self._join(kind, self._offset + start, length)
            position = end if fits else room
        self._offset += room if room - position < _CHUNK_HEADER.size else position
        return records if position else None

    def _pass_file_header(self, block: bytes) -> int:
        if not _FILE_HEADER.startswith(block[: len(_FILE_HEADER)]):
            raise ValueError("it has a format that this version of SweepJob does not know")
        return len(_FILE_HEADER) if len(block) >= len(_FILE_HEADER) else 0

    def _join(self, kind: int, offset: int, length: int) -> list[Data]:
        if kind == _FIRST:
            self._split = _SplitRecord(self._path)
        if (record := self._split) is None:
            return []
        record.add(offset, length)
        if kind != _LAST:
            return []
        self._split = None
        return [record[:] if len(record) <= _MAX_BYTES_IN_MEMORY else record]
