"""The `stdout` source for a trainer whose output the sidecar cannot capture: turns its log into reports."""

import asyncio
import time
from collections.abc import Callable

from sweepjob.api.spec import SweepSpec
from sweepjob.engine.events import Noted, Reported
from sweepjob.kube.cluster.cursor import ROTATION_CHECK_SECONDS, Cursor, is_timestamp, seconds
from sweepjob.kube.cluster.server import ApiError, ApiServer
from sweepjob.kube.cluster.views import PodView
from sweepjob.metrics.lines import Lines
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader

_GAP = (
    "Part of the log may have been rotated away before the operator read it, and with it some reports. "
    "Give the trainer's container a command and no tty, and its output is read inside the pod instead."
)


class Follower:
    def __init__(
        self,
        api: ApiServer,
        path: str,
        pod: PodView,
        spec: SweepSpec,
        bookmark: str | None,
        tell: Callable[[Reported | Noted], None],
    ) -> None:
        self._api, self._path, self._pod, self._tell = api, path, pod, tell
        self._reader = LogReader(spec.objective.primary_metric, spec.metrics.patterns)
        self._cursor = Cursor()
        self._counted_until = (bookmark or "").encode()
        self._began_at = time.time()
        self._bytes_read = 0
        self.error: str | None = None
        """Why the log cannot be read at the moment."""

    async def follow(self, has_exited: Callable[[], bool]) -> None:
        """Returns once the trainer has exited and its whole log is read."""
        while True:
            had_exited = has_exited()
            try:
                await self._read_to_end(has_exited, had_exited=had_exited)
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

    async def _read_to_end(self, has_exited: Callable[[], bool], *, had_exited: bool) -> None:
        query = self._cursor.resume() | {"container": self._pod.trainer_name, "follow": "true"}
        pieces, is_first = Lines(), True
        async for chunk in self._api.stream(self._path, **query):
            self.error, started = None, time.monotonic()
            if lines := pieces.feed(chunk).split(b"\n")[:-1]:
                if is_first and self._begins_after_a_gap(lines[0].partition(b" ")[0]):
                    self._tell(Noted([_GAP]))
                self._take(lines)
                is_first = False
            self._bytes_read += len(chunk)
            # One noisy trial gets at most half of the event loop.
            await asyncio.sleep(time.monotonic() - started)
        if pieces.rest and has_exited():
            self._take([pieces.rest])
        elif had_exited and is_first and (self._cursor.last or self._counted_until):
            self._tell(Noted([_GAP]))  # The last line that was read would have come again.

    def _begins_after_a_gap(self, stamp: bytes) -> bool:
        if position := max(self._cursor.last, self._counted_until):
            return is_timestamp(stamp) and stamp > position
        # Nothing tells a log that was rotated before we came from that of a trainer that began in silence.
        rotation_possible_at = (self._pod.trainer.started_at or 0) + ROTATION_CHECK_SECONDS
        return is_timestamp(stamp) and min(self._began_at, seconds(stamp)) > rotation_possible_at

    def _take(self, lines: list[bytes]) -> None:
        counted: list[bytes] = []
        fresh: list[bytes] = []
        for line in lines:
            stamp, _, text = line.partition(b" ")
            if position := self._cursor.advance(stamp):
                (counted if position <= self._counted_until else fresh).append(text + b"\n")
        # The reader's state depends on earlier lines, so after a restart it reads those again, to no other effect.
        self._reader.feed(b"".join(counted))
        if fresh:
            self._deliver(self._reader.feed(b"".join(fresh)))
            if self._cursor.may_have_lost_lines(self._bytes_read):
                self._tell(Noted([_GAP]))

    def _deliver(self, reports: list[Report]) -> None:
        self._tell(Noted(self._reader.notes))
        self._tell(Reported(reports, bookmark=max(self._cursor.last, self._counted_until).decode()))
