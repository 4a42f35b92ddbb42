"""One attempt in a worker, which keeps its results until the operator has stored them."""

import shutil
import threading
import time
from pathlib import Path

from sweepjob.files.courier import Courier, Errand
from sweepjob.metrics.batch import Batch, Receipt, shortest_parameters
from sweepjob.process.folders import Mirror
from sweepjob.process.keeping import KILLED
from sweepjob.process.memory import count_oom_kills
from sweepjob.process.order import Order
from sweepjob.process.trial import Site, TrialProcess
from sweepjob.sidecar.config import CREDENTIALS_FOLDER
from sweepjob.sidecar.relay import fill
from sweepjob.sidecar.spool import Spool
from sweepjob.trainer_path.sweepjob_keeper import CANNOT_RUN
from sweepjob.worker.carrying import Carrying
from sweepjob.worker.logs import Echo
from sweepjob.worker.protocol import LOG_TAIL_BYTES, Account, Ending


class Run:
    def __init__(self, site: Site, key: str, order: Order, folder: Path, operator_url: str) -> None:
        self._site, self._key, self._order = site, key, order
        self._folder, self._started_at, self._oom_kills = folder, time.time(), count_oom_kills()
        self._process: TrialProcess | None = None
        self._spool: Spool | None = None
        self._carrying: Carrying | None = None
        self._envelope, self._received = Batch(0, []), 0
        self._log_tail = ""
        self.ending: Ending | None = None
        self.is_looked_at = False
        try:
            self._prepare(operator_url)
        except OSError as error:
            self._fail(f"The trainer could not be started: {error}")
        self._start_if_ready()

    def _prepare(self, operator_url: str) -> None:
        site, folder, outputs = self._site, self._folder, Path(self._order.outputs)
        errand = Errand(*self._order.errand) if self._order.errand else None
        folder.mkdir()
        outputs.mkdir(exist_ok=True)
        self._spool = Spool(folder / "spool", self._order.collector.primary_metric)
        self._mirror = Mirror(site.project, folder / "work", site.rewritten, errand.paths if errand else ())
        if errand:
            courier = Courier(errand, operator_url, Path(CREDENTIALS_FOLDER), outputs, self._mirror.folder)
            self._carrying = Carrying(courier, site.on_exit, restores=errand.resumes)

    def _start_if_ready(self) -> None:
        carrying, folder = self._carrying, self._folder
        if self._process or self.ending or (carrying and carrying.is_restoring):
            return
        if carrying and carrying.failure:
            self._fail(carrying.failure)
            return
        try:
            self._process = TrialProcess(self._site, self._order, folder / "scratch", folder / "log", self._mirror)
            self._echo = Echo(self._key, folder / "log")
        except (OSError, ValueError) as error:
            self._fail(f"The trainer could not be started: {error}")

    @property
    def is_saving(self) -> bool:
        return self._carrying is not None and self._carrying.is_saving

    def save(self) -> None:
        """Call it once the trainer has ended. Its last reports decide whether its files are wanted."""
        if self._carrying:
            self._carrying.release()

    @property
    def has_unsent(self) -> bool:
        return self._spool is not None and self._received < self._spool.end

    def poll(self) -> bool:
        """True if there is more to read."""
        self._start_if_ready()
        try:
            return bool(self._process and self._spool and self._read(self._process, self._spool))
        except OSError as error:
            if self._process:
                self._process.halt(at_once=True)
            self._fail(f"Its reports or its log could not be kept: {error}")
            return False

    def _fail(self, cause: str, *, was_halted: bool = False) -> None:
        if self._carrying:
            self._carrying.abandon()
        self._process, self.ending = None, Ending(time.time(), CANNOT_RUN, cause, was_halted)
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
            if self._carrying:
                self._carrying.end(was_cut_short=ended.code != 0)
            self.ending = Ending(time.time(), *ended, process.is_halted, was_oom_killed, process.find_rerun_cause())
            self._process = None
        notes, source = process.collector.notes, process.collector.source
        parameters = shortest_parameters(source.logged_parameters)
        self._envelope = Batch(0, [], self.ending is not None, notes, source.run_id, parameters)
        return has_backlog

    def halt(self) -> None:
        if self._process:
            self._process.halt()
        elif not self.ending:
            self._fail("", was_halted=True)

    def account(self) -> Account:
        batch = fill(self._spool, self._envelope, self._received) if self._spool else self._envelope
        if self._process and self.is_looked_at:
            return Account(batch, self._started_at, self._process.printed_at, self._process.log_tail(LOG_TAIL_BYTES))
        ending = self.ending and self.ending._replace(is_saving=self.is_saving)
        return Account(batch, self._started_at, None, self._log_tail if batch.final else None, ending)

    @property
    def standing(self) -> object:
        """Changes whenever there is news besides reports."""
        return self._envelope, self.is_looked_at, self.is_saving

    def accept(self, receipt: Receipt) -> None:
        if self._spool:
            self._spool.forget(receipt.stored)
            self._received = min(max(receipt.received, self._spool.start), self._spool.end)

    def discard(self) -> None:
        if self._spool:
            self._spool.close()
        threading.Thread(target=shutil.rmtree, args=(self._folder, True), daemon=True).start()
