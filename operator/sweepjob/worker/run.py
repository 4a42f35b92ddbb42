"""One attempt in a worker, which keeps its results until the operator has stored them."""

import shutil
import threading
import time
from pathlib import Path

from sweepjob.metrics.batch import Batch, Receipt, shortest_parameters
from sweepjob.process.folders import Mirror
from sweepjob.process.keeping import KILLED
from sweepjob.process.memory import count_oom_kills
from sweepjob.process.order import Order
from sweepjob.process.trial import Site, TrialProcess
from sweepjob.sidecar.relay import fill
from sweepjob.sidecar.spool import Spool
from sweepjob.trainer_path.sweepjob_keeper import CANNOT_RUN
from sweepjob.worker.logs import Echo
from sweepjob.worker.protocol import LOG_TAIL_BYTES, Account, Ending


class Run:
    def __init__(self, site: Site, key: str, order: Order, folder: Path) -> None:
        self._folder, self._started_at, self._oom_kills = folder, time.time(), count_oom_kills()
        self._process: TrialProcess | None = None
        self._spool: Spool | None = None
        self._envelope, self._received = Batch(0, []), 0
        self._log_tail = ""
        self.ending: Ending | None = None
        self.is_looked_at = False
        try:
            folder.mkdir()
            self._spool = Spool(folder / "spool", order.collector.primary_metric)
            mirror = Mirror(site.project, folder / "work", site.rewritten, ["outputs"])
            self._process = TrialProcess(site, order, folder / "scratch", folder / "log", mirror)
            self._echo = Echo(key, folder / "log")
        except (OSError, ValueError) as error:
            self._fail(f"The trainer could not be started: {error}")

    @property
    def has_unsent(self) -> bool:
        return self._spool is not None and self._received < self._spool.end

    def poll(self) -> bool:
        """True if there is more to read."""
        try:
            return bool(self._process and self._spool and self._read(self._process, self._spool))
        except OSError as error:
            if self._process:
                self._process.halt(at_once=True)
            self._fail(f"Its reports or its log could not be kept: {error}")
            return False

    def _fail(self, cause: str) -> None:
        self._process, self.ending = None, Ending(time.time(), CANNOT_RUN, cause)
        self._envelope = self._envelope._replace(final=True)

    def _read(self, process: TrialProcess, spool: Spool) -> bool:
        ended = process.exit  # Looked at first, so that whatever the trainer wrote before its exit is read below.
        spool.append(process.poll())
        has_backlog = self._echo.copy() or process.has_backlog
        self._echo.free(process.log_read)
        if ended and not has_backlog:
            self._log_tail = process.log_tail(LOG_TAIL_BYTES)
            spool.append(process.close())
            self._echo.close()
            was_oom_killed = ended.code == KILLED and count_oom_kills() > self._oom_kills
            self.ending = Ending(time.time(), *ended, process.is_halted, was_oom_killed, process.find_rerun_cause())
            self._process = None
        notes, source = process.collector.notes, process.collector.source
        parameters = shortest_parameters(source.logged_parameters)
        self._envelope = Batch(0, [], self.ending is not None, notes, source.run_id, parameters)
        return has_backlog

    def halt(self) -> None:
        if self._process:
            self._process.halt()

    def account(self) -> Account:
        batch = fill(self._spool, self._envelope, self._received) if self._spool else self._envelope
        if self._process and self.is_looked_at:
            return Account(batch, self._started_at, self._process.printed_at, self._process.log_tail(LOG_TAIL_BYTES))
        return Account(batch, self._started_at, None, self._log_tail if batch.final else None, self.ending)

    @property
    def standing(self) -> object:
        """Changes whenever there is news besides reports."""
        return self._envelope, self.is_looked_at

    def accept(self, receipt: Receipt) -> None:
        if self._spool:
            self._spool.forget(receipt.stored)
            self._received = min(max(receipt.received, self._spool.start), self._spool.end)

    def discard(self) -> None:
        if self._spool:
            self._spool.close()
        threading.Thread(target=shutil.rmtree, args=(self._folder, True), daemon=True).start()
