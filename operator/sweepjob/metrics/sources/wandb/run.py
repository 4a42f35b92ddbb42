"""One W&B run: its reports, and which process wrote it when."""

import os
import re
import socket
import time
from contextlib import suppress
from pathlib import Path

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.sources.wandb.journal import Journal, read_at
from sweepjob.metrics.sources.wandb.records import Began, Decoder, Ended
from sweepjob.metrics.sources.wandb.rows import Rows
from sweepjob.metrics.watching import modified

_LOG_LINE = re.compile(rb" INFO +[^\n\[]*:(\d{1,9}) \[")
"""The thread's name is followed by the process's id."""
_LAST_WRITE_SECONDS = 2


class Run:
    def __init__(self, file: Path, settings: CollectorSettings, notes: Notes) -> None:
        self._file, self._notes = file, notes
        self._journal = Journal(file)
        self._rows = Rows(settings, notes)
        self._decoder = Decoder(self._rows.wanted)
        self._host: str | None = None
        self._pid = self._read_pid()
        self.began = modified(file.parent)
        """The file is the last thing that the client makes in the run's folder."""
        self.has_ended = False

    @property
    def has_score(self) -> bool:
        return self._rows.intervals > 0

    @property
    def writer(self) -> tuple[bool, int, str]:
        """The lowest is rank 0, which is on this host and which launchers start first."""
        if self._host is None:
            self._host = self._read_host()
        is_elsewhere = bool(self._host) and self._host != socket.gethostname()
        return is_elsewhere, self._pid, self._host if self._host and is_elsewhere else ""

    @property
    def last_written(self) -> float:
        return modified(self._file)

    @property
    def is_abandoned(self) -> bool:
        """Its process is gone, and the client's own has had time to write the rest."""
        is_elsewhere, pid, _ = self.writer
        if is_elsewhere or not pid or time.time() - self.last_written < _LAST_WRITE_SECONDS:
            return False
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False

    def read(self) -> list[Report] | None:
        """The reports in the next piece of the file, or None if there is no more for now."""
        try:
            return self._read_piece()
        except FileNotFoundError:
            self._note("was deleted, perhaps before its last rows were read")
        except PermissionError:
            self._note("is private. Set securityContext.runAsUser, so that the sidecar runs as the same user")
        except (OSError, ValueError) as error:
            self._note(f"could not be read: {error}")
        return None

    def finish(self) -> list[Report]:
        return self._rows.finish()

    def _read_piece(self) -> list[Report] | None:
        if (records := self._journal.read()) is None:
            return None
        if (place := self._journal.damaged_at) is not None:
            self._note(f"is damaged at byte {place}, and what was logged there is lost")
        reports: list[Report] = []
        for data in records:
            try:
                record = self._decoder.decode(data)
            except LookupError:
                self._note("holds a record that could not be decoded, and was left out")
                continue
            self.has_ended = self.has_ended or isinstance(record, Ended)
            reports += self._rows.take(record) if record else ()
        return reports

    def _note(self, what: str) -> None:
        self._notes.add("run file", f"W&B's file {quote(self._file.name)} {what}.")

    def _read_pid(self) -> int:
        with suppress(OSError):
            if line := _LOG_LINE.search(read_at(self._file.parent / "logs/debug.log", 0, 4096)):
                return int(line[1])
        return 0

    def _read_host(self) -> str | None:
        with suppress(OSError, ValueError, LookupError):
            for data in Journal(self._file).read() or ():
                if isinstance(record := Decoder().decode(data), Began):
                    return record.host
        return None
