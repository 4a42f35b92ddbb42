"""What a terminal would show of a line. Each `\\r` begins a new frame of it, which hides the one before."""

import re

MAX_LINE_BYTES = 64 * 1024

_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\b\ufeff]")
_CURSOR_UP = b"\x1b[A"


def last_frame(line: bytes) -> bytes:
    return line.rstrip(b"\r").rpartition(b"\r")[2]


def plain(frame: bytes) -> str:
    return _CODES.sub("", frame.decode(errors="replace"))


def shown(frame: bytes) -> str:
    """What precedes a move up is an inner progress bar, which will be drawn again."""
    return plain(frame.rpartition(_CURSOR_UP)[2])
