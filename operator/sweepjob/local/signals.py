"""Turns the signals that would end the runner into a request to wind down."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Gives a list that Ctrl-C, SIGTERM and a closed terminal add their signal to."""
    caught: list[int] = []
    wanted = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    if wanted and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup ignores it.
        wanted.append(signal.SIGHUP)
    previous = {number: signal.signal(number, lambda received, _: caught.append(received)) for number in wanted}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
