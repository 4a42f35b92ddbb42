"""The `stdout` source: follows a trainer's log and turns it into reports."""

import asyncio
import time
from collections import OrderedDict
from contextlib import suppress
from datetime import datetime

from sweepjob.engine import attempts
from sweepjob.engine.trial import Trial
from sweepjob.kube.context import Context
from sweepjob.kube.server import PODS, ApiError
from sweepjob.kube.views import PodView
from sweepjob.metrics.report import Report
from sweepjob.metrics.stdout import LogReader

_RECENT_LINES = 1000
_MAX_LINE_BYTES = 2**20
_ROTATION_BYTES = 10 * 2**20
_ROTATION_CHECK_SECONDS = 10
_GAP = "Part of the log may have been rotated away before the operator read it, and with it some reports."


class Follower:
    """The API resumes a log only by time, and may repeat lines at a rotation. Lines' timestamps tell them apart."""

    def __init__(self, context: Context, trial: Trial, pod: PodView) -> None:
        self._context, self._trial, self._attempt = context, trial, trial.attempt
        self._pod = pod
        spec = context.sweep.spec
        self._reader = LogReader(spec.objective.primary_metric, spec.metrics.patterns)
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        self._read_until = b""
        self._is_contiguous = True
        self._bytes_read = 0
        self.error: str | None = None
        """Why the log cannot be read at the moment."""

    async def follow(self) -> None:
        """Returns once the trainer has exited and its whole log is read."""
        while True:
            had_exited = self._attempt.exited
            try:
                await self._read_to_end()
            except ApiError as error:
                if error.not_found:
                    break
                # A silent log times out without an answer, which is nothing to report.
                self.error = str(error) if error.status else None
                await asyncio.sleep(1)
                continue
            # The stream also ends when the API server restarts, so only one opened after the exit is surely whole.
            if had_exited:
                break
            await asyncio.sleep(0.2)
        self._deliver(self._reader.finish())

    async def _read_to_end(self) -> None:
        query = {"container": self._pod.trainer_name, "follow": "true", "timestamps": "true"}
        if position := self._attempt.log_position:
            query["sinceTime"] = f"{position[:19]}Z"
            self._read_until, self._is_contiguous = position.encode(), False
        elif time.time() > (self._pod.trainer.started_at or 0) + _ROTATION_CHECK_SECONDS:
            self._is_contiguous = False
        partial = b""
        async for chunk in self._context.api.stream(PODS.path(self._context.namespace, self._pod.name, "log"), **query):
            self.error, started = None, time.monotonic()
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0], partial = partial + lines[0], b""
                self._take(lines)
            partial = _shorten(partial + rest)
            self._bytes_read += len(chunk)
            # One noisy trial gets at most half of the event loop.
            await asyncio.sleep(time.monotonic() - started)
        if partial and self._attempt.exited:
            self._take([partial])

    def _take(self, lines: list[bytes]) -> None:
        fresh, position = [], b""
        for line in lines:
            stamp, _, text = line.partition(b" ")
            # The kubelet writes its own errors into the stream, with no timestamp.
            if stamp.endswith(b"Z") and self._is_new(stamp):
                fresh.append(text)
                position = stamp
        if fresh and self._trial.attempt is self._attempt:
            self._check_for_gap(position.decode())
            self._attempt.log_position = position.decode()
            self._deliver(self._reader.feed(b"\n".join(fresh) + b"\n"))

    def _is_new(self, stamp: bytes) -> bool:
        # Timestamps have a fixed width, but those of stdout and stderr can be slightly out of order.
        if stamp <= self._read_until or stamp in self._recent:
            self._is_contiguous = True
            return False
        if not self._is_contiguous:
            self._is_contiguous = True
            if (
                self._read_until
                or _seconds(stamp.decode()) > (self._pod.trainer.started_at or 0) + _ROTATION_CHECK_SECONDS
            ):
                self._warn(_GAP)
        self._recent[stamp] = None
        if len(self._recent) > _RECENT_LINES:
            self._read_until = max(self._read_until, self._recent.popitem(last=False)[0])
        return True

    def _check_for_gap(self, position: str) -> None:
        """A reader that falls a whole rotation behind loses lines, and is not told."""
        if self._bytes_read > _ROTATION_BYTES and time.time() > _seconds(position) + _ROTATION_CHECK_SECONDS:
            self._warn(_GAP)

    def _deliver(self, reports: list[Report]) -> None:
        if self._trial.attempt is self._attempt:
            self._warn(*self._reader.notes)
            if reports:
                self._context.last_report_at = time.time()
                attempts.reported(self._context.sweep, self._trial, reports, time.time())
                self._context.replan()

    def _warn(self, *warnings: str) -> None:
        attempts.warn(self._context.sweep, self._trial, warnings)


def _shorten(line: bytes) -> bytes:
    """A progress bar can redraw one line for hours. Its timestamp and its last frames are what matters."""
    return line if len(line) <= _MAX_LINE_BYTES else line[:40] + b"\r" + line[-_MAX_LINE_BYTES // 2 :]


def _seconds(stamp: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(stamp).timestamp()
    return time.time()
