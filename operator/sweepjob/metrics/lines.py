"""Gathers a stream's pieces into whole lines, in bounded memory."""

_MAX_LINE_BYTES = 2**20
_START_BYTES = 40


class Lines:
    def __init__(self) -> None:
        self.rest = b""
        """The line that has not ended yet."""

    def feed(self, piece: bytes) -> bytes:
        """The lines that this piece ends, each with its newline."""
        head, newline, tail = piece.rpartition(b"\n")
        whole, rest = (self.rest + head + newline, tail) if newline else (b"", self.rest + tail)
        # A progress bar can redraw one line for hours. Its start, which may be a timestamp, and its last frames matter.
        is_too_long = len(rest) > _MAX_LINE_BYTES
        self.rest = rest[:_START_BYTES] + b"\r" + rest[-_MAX_LINE_BYTES // 2 :] if is_too_long else rest
        return whole
