"""A log of any length in bounded memory: all of it while that fits, and then its start and its end."""

import base64
import math
from collections import deque
from collections.abc import Callable, Iterable
from compression import zstd
from typing import NamedTuple

from sweepjob.api.log import PACKED_BYTES, TEXT_BYTES, LogSpec, unpack
from sweepjob.values.log_notes import note

BLOCK_BYTES = 64 * 1024
_LEVEL = 6


class _Block(NamedTuple):
    """Is compressed by itself, so that it can be dropped. Zstandard reads one frame after another as one text."""

    frame: bytes
    size: int

    @property
    def cost(self) -> int:
        return max(len(self.frame), math.ceil(self.size * PACKED_BYTES / TEXT_BYTES))


class Excerpt:
    """`limit` says how many compressed bytes it may take at the moment."""

    def __init__(self, limit: Callable[[], int] = lambda: PACKED_BYTES) -> None:
        self._limit = limit
        self._start: list[_Block] = []
        self._end: deque[_Block] = deque()
        self._loose = bytearray()
        self._left_out = self._start_cost = self.cost = 0
        self._has_gaps = False

    @property
    def short_text(self) -> bytes | None:
        """The whole log, if it is less than a block."""
        return None if self._start else bytes(self._loose)

    def write(self, text: bytes) -> None:
        self._loose += text
        while len(self._loose) > BLOCK_BYTES:
            # The cut falls between lines, or else between a progress bar's frames.
            breaks = (self._loose.rfind(sign, BLOCK_BYTES // 2, BLOCK_BYTES) + 1 for sign in (b"\n", b"\r"))
            self._seal(next(filter(None, breaks), BLOCK_BYTES))

    def remark(self, text: str, *, is_gap: bool = False) -> None:
        line = note(text)
        if not self._loose.endswith(line):
            self.write(line if not self._loose or self._loose.endswith(b"\n") else b"\n" + line)
        self._has_gaps |= is_gap

    def preface(self, text: str) -> None:
        """Says that something may be missing before the first line."""
        line = note(text)
        self._start.insert(0, block := _Block(zstd.compress(line), len(line)))
        self._start_cost += block.cost
        self.cost += block.cost
        self._has_gaps = True
        self._fit(self._limit())

    def restore(self, stored: LogSpec) -> None:
        """Goes on from there. Raises ValueError."""
        for piece in unpack(stored.start):
            self.write(piece)
        if stored.left_out:
            self._seal(len(self._loose))
            self._start += self._end
            self._end.clear()
            self._start_cost = self.cost
            self._left_out += stored.left_out
        for piece in unpack(stored.end):
            self.write(piece)
        self._has_gaps = stored.has_gaps

    def pack(self, pod_uid: str | None, position: str | None) -> LogSpec:
        self._seal(len(self._loose))
        start, end = (self._start, self._end) if self._left_out else ([*self._start, *self._end], ())
        return LogSpec(
            start=_encode(start),
            left_out=self._left_out,
            end=_encode(end),
            has_gaps=self._has_gaps,
            pod_uid=pod_uid,
            position=position,
        )

    def _seal(self, size: int) -> None:
        if not size:
            return
        block, limit = _Block(zstd.compress(self._loose[:size], _LEVEL), size), self._limit()
        del self._loose[:size]
        self.cost += block.cost
        if self._end or self._left_out or (self._start and self.cost > limit / 2):
            self._end.append(block)
        else:
            self._start.append(block)
            self._start_cost += block.cost
        self._fit(limit)

    def _fit(self, limit: int) -> None:
        while self.cost > limit:
            if self._start_cost > limit / 2 and len(self._start) > 1:
                self._start_cost -= (dropped := self._start.pop()).cost
            elif len(self._end) > 1:
                dropped = self._end.popleft()
            else:
                break
            self.cost -= dropped.cost
            self._left_out += dropped.size


def _encode(blocks: Iterable[_Block]) -> str:
    return base64.b64encode(b"".join(block.frame for block in blocks)).decode()
