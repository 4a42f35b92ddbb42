"""Hosts the engine in this process, with trainers as processes and records in SQLite."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from sweepjob.api.base import Parameters
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.engine.driver import Host
from sweepjob.engine.proposals import Draw
from sweepjob.local import state
from sweepjob.local.machine import Machine
from sweepjob.local.processes import Processes
from sweepjob.local.store import Store
from sweepjob.local.template import Template
from sweepjob.local.versioning import ProjectCode

_POLL_SECONDS = 0.05
_ROUND_SECONDS = 0.25
"""How often curves are stored and shown, and the user's edits are read."""
_HEARTBEAT_SECONDS = 5
"""A quiet sweep is saved this often, so that its clocks lose little if the runner is killed."""
_QUICK_DRAW_SECONDS = 0.005
"""Draws that take no longer are waited for, so that their trials share one write to the disk."""


class Runner:
    """`signals` grows when the user wants the run to end, and `show` is called when there may be news."""

    def __init__(self, store: Store, machine: Machine, lock: int, signals: list[int], show: Callable[[], None]) -> None:
        self._store, self._signals, self._show = store, signals, show
        self._woken = threading.Event()
        self._drawer = ThreadPoolExecutor(1)
        job = store.sweep()
        self._code = ProjectCode(store, job.spec.trial)
        self._processes = Processes(job.spec, store, machine, lock, self._woken.set, self._code.version)
        self._journal = state.Journal(store)
        self._driver = state.restore(
            store, Host(self._processes, time.time, self._journal, self._woken.set, self._draw)
        )
        self._adopt(job)
        self._saved = job.status
        self._saved_at = self._last_round = 0.0

    def run(self) -> None:
        try:
            while not (self._signals or self._step()):
                self._sleep()
        finally:
            self._drawer.shutdown(wait=False)
            self._wind_down()

    def _step(self) -> bool:
        """True once the sweep has ended."""
        now = time.time()
        is_round = not 0 <= now - self._last_round < _ROUND_SECONDS
        if is_round:
            self._take_edits()
        self._processes.poll(lambda: bool(self._signals))
        if self._driver.step():
            self._woken.set()
        if not (is_round or self._journal.is_urgent) and self._processes.is_busy:
            return False
        status = self._driver.status()
        if not self._journal.is_empty or status != self._saved or now - self._saved_at > _HEARTBEAT_SECONDS:
            self._save(status)
        if is_round and not status.phase.finished:
            self._last_round = now
            self._show()
        return status.phase.finished

    def _sleep(self) -> None:
        if not self._processes.has_backlog:
            self._woken.wait(_POLL_SECONDS)
        self._woken.clear()

    def _save(self, status: SweepStatus) -> None:
        self._saved, self._saved_at = status, time.time()
        self._journal.save(status)
        self._processes.housekeeper.tend(self._driver.standing)

    def _take_edits(self) -> None:
        if (job := self._store.sweep()).metadata.generation != self._generation:
            self._adopt(job)
            self._processes.edit(job.spec, Machine(job.spec, Template(job.spec)))
        state.take_stops(self._driver, self._store)

    def _adopt(self, job: SweepJob) -> None:
        self._driver.edit(job)
        self._generation = job.metadata.generation

    def _draw(self, draw: Draw) -> Future[Parameters | None]:
        drawing = self._drawer.submit(draw)
        drawing.add_done_callback(lambda _: self._woken.set())
        wait([drawing], _QUICK_DRAW_SECONDS)
        return drawing

    def _wind_down(self) -> None:
        """Ends every trainer, and keeps what they report meanwhile. A second Ctrl-C does not wait for them."""
        try:
            if self._signals and self._processes.is_busy:
                message = "Waiting for the trainers to end. Ctrl-C again kills them."
                self._store.save(self._saved.model_copy(update={"message": message}), [], time.time())
                with suppress(OSError):  # The terminal may be what has gone.
                    self._show()
            while self._processes.is_busy:
                self._processes.halt_all(at_once=self._signals.count(signal.SIGINT) > 1)
                self._sleep()
                self._processes.poll(lambda: bool(self._signals))
        finally:
            self._processes.halt_all(at_once=True)
            self._processes.close()
        self._driver.rest(time.time())
        self._save(state.at_rest(self._driver.status()))
        self._code.close()
        self._processes.housekeeper.close(is_hurried=bool(self._signals))
