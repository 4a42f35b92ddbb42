"""Starts a sweep on this machine, or continues the stored one."""

import logging
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sweepjob.api.base import to_datetime
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Executor
from sweepjob.errors import SweepError
from sweepjob.local import locks, projects, state
from sweepjob.local.edits import apply_edit, hand_over
from sweepjob.local.machine import Machine
from sweepjob.local.runner import Runner
from sweepjob.local.store import Store
from sweepjob.local.template import Template
from sweepjob.manifest.admission import check_new_sweep
from sweepjob.manifest.checks import check_sweep

_log = logging.getLogger(__name__)

_FOLLOW_SECONDS = 0.25
_WAYS_ON = "raise the limit that ended it to continue, or run trials again with `sweepjob retry`"


class Interrupted(KeyboardInterrupt):
    """A signal ended the run. No trainer is left, and running the sweep again continues it."""

    def __init__(self, signal: int, result: SweepResult) -> None:
        super().__init__()
        self.signal = signal
        self.result = result


def run_locally(
    job: SweepJob, project: Path, *, restart: bool = False, show: Callable[[SweepResult], None] = lambda _: None
) -> SweepResult:
    """Runs the sweep to its end, with trials started in the folder `project`.

    `show` is given the result so far, a few times a second. `restart` first deletes a stored sweep of the same name.
    If another process runs the sweep, an edit is handed to it.
    """
    store = Store(project.resolve(), job.metadata.name)
    machine = _check(job, store, is_new=restart or not store.exists())
    try:
        with locks.exclusive(store) as lock:
            projects.remember(store.project)
            if store.exists() and not restart:
                store.edit(lambda stored: apply_edit(stored, job))
            else:
                _create(job, store)
            ended_at = store.sweep().status.completion_time
            with _caught_signals() as signals:
                Runner(store, machine, lock, signals, lambda: show(store.result())).run()
            result = store.result()
    except locks.AlreadyRunningError:
        if restart or not (store.exists() and hand_over(store, job)):
            raise
        return _follow(store, show)
    except OSError as error:
        if error.filename is None:
            raise
        raise SweepError(f"cannot use {error.filename}: {error.strerror}. Results are kept in {store.path}") from error
    if ended_at and ended_at == result.sweep.status.completion_time:
        way_on = "it was cancelled" if result.sweep.spec.cancel else _WAYS_ON
        _log.warning("nothing ran, because the sweep had already ended: %s. --restart starts it over", way_on)
    show(result)
    if signals:
        raise Interrupted(signals[0], result)
    return result


def _follow(store: Store, show: Callable[[SweepResult], None]) -> SweepResult:
    """Once an edit has been left for the process that runs the sweep."""
    _log.warning("another process runs the sweep, and takes this edit over. Ctrl-C here leaves it running")
    while locks.is_running(store):
        show(store.result())
        time.sleep(_FOLLOW_SECONDS)
    job = store.sweep()
    if job.status.phase.finished and not job.status.has_ended(job.metadata.generation):  # It ended too soon for that.
        return run_locally(job, store.project, show=show)
    show(result := store.result())
    return result


def _check(job: SweepJob, store: Store, *, is_new: bool) -> Machine:
    if sys.platform == "win32":
        raise SweepError("trials cannot run on Windows itself: use WSL, or `sweepjob submit`")
    if not store.project.is_dir():
        raise SweepError(f"{store.project} is not a folder")
    check_sweep(job)
    if is_new:
        check_new_sweep(job.spec, on_cluster=False)
    template = Template(job.spec)
    template.check(store.project)
    machine = Machine(job.spec, template)
    for path, advice in (*template.ignored(), *machine.shortcomings()):
        _log.warning("%s: %s", path, advice)
    return machine


def _create(job: SweepJob, store: Store) -> None:
    now = time.time()
    assigned = {"namespace": None, "uid": str(uuid.uuid4()), "generation": 1, "creation_timestamp": to_datetime(now)}
    job = with_seed(
        job.model_copy(update={"metadata": job.metadata.model_copy(update=assigned), "status": SweepStatus()})
    )
    # A warm start that cannot work is refused before anything is stored or deleted.
    Driver(Host(Executor(), time.time), job, parents=state.parents_of(job, store))
    store.erase()
    store.create(job, now)


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Gives a list that Ctrl-C, SIGTERM and a closed terminal add their signal to, instead of ending the runner."""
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
