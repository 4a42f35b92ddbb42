"""Who may run a local sweep. The kernel drops these locks with their holders, so none is ever stale."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sweepjob.errors import SweepError
from sweepjob.local.store import Store

if sys.platform != "win32":  # There, only the commands for clusters work.
    import fcntl

_RUNNER = "runner.lock"
_TRAINERS = "trainers.lock"
_TRIES = 20


class AlreadyRunningError(SweepError):
    """Another process is running the sweep."""


@contextmanager
def exclusive(store: Store) -> Iterator[int]:
    """Holds the right to save the sweep, once the trainers of a run that was killed are gone too.

    Gives a descriptor that each trainer's keeper must hold open.
    """
    store.path.mkdir(parents=True, exist_ok=True)
    with (store.path / _RUNNER).open("a") as runner, (store.path / _TRAINERS).open("a") as trainers:
        # `is_running` takes the lock for an instant.
        for _ in range(_TRIES):
            if _take(runner.fileno(), fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            raise AlreadyRunningError(
                f"the sweep {store.name!r} is already running in {store.project}: "
                f"follow it with `sweepjob watch {store.name}`, or interrupt that run first"
            )
        fcntl.flock(trainers, fcntl.LOCK_EX)
        yield trainers.fileno()


def is_running(store: Store) -> bool:
    try:
        with (store.path / _RUNNER).open() as runner:
            return not _take(runner.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
