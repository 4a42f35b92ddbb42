"""The sidecar's own log."""

import sys


def say(line: str) -> None:
    # One write, so that another thread's message cannot land inside a batch.
    sys.stdout.buffer.write(line.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()
