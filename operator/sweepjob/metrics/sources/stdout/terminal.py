"""What a terminal would show of a line. Each `\\r` begins a new frame of it, which hides the one before."""

import re

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.sources.stdout.ranks import leading_mark

MAX_LINE_BYTES = 64 * 1024

_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\b\ufeff]")
_TOO_LONG = f"Log lines over {MAX_LINE_BYTES // 1024} KiB were ignored: print the metric by itself."
_CURSOR_UP = b"\x1b[A"


def last_frame(line: bytes) -> bytes:
    return line.rstrip(b"\r").rpartition(b"\r")[2]


def plain(frame: bytes) -> str:
    return _CODES.sub("", frame.decode(errors="replace"))


def shown(line: bytes, primary_metric: str, notes: Notes) -> str | None:
    """The last frame, with the mark of the rank whose line it is. None if it is too long to read."""
    frame = last_frame(line)
    if len(frame) > MAX_LINE_BYTES:
        if primary_metric.encode(errors="replace") in frame[:MAX_LINE_BYTES]:
            notes.add("length", _TOO_LONG)
        return None
    mark = b"" if len(frame) == len(line) or leading_mark(frame) else leading_mark(line)
    # What precedes a move up is an inner progress bar, which will be drawn again.
    return mark.decode() + plain(frame.rpartition(_CURSOR_UP)[2])
