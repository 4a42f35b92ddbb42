"""Keeps in a temporary file what would not fit into memory at 20,000 trials. All of it is also in the records."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable
from compression import zstd
from functools import lru_cache, partial
from typing import Any

_RECENT_VALUES = 4


class DiskShelf:
    """The file has no name, and goes with the last function that can fetch from it."""

    def __init__(self) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._descriptor = file.fileno()
        weakref.finalize(self, file.close)
        self._size = 0

    def __call__(self, value: object) -> Callable[[], Any]:
        packed, offset = zstd.compress(pickle.dumps(value), level=1), self._size
        self._size += len(packed)
        if os.pwrite(self._descriptor, packed, offset) < len(packed):
            raise OSError(f"{tempfile.gettempdir()} is full")
        return partial(_fetch, self, offset, len(packed))

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor, length, offset)


@lru_cache(_RECENT_VALUES)
def _fetch(shelf: DiskShelf, offset: int, length: int) -> Any:
    return pickle.loads(zstd.decompress(shelf.read(offset, length)))
