"""The `stdout` source for a trainer whose output the sidecar cannot capture: turns its log into reports."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from datetime import UTC, datetime

from sweepjob.api.spec import SweepSpec
from sweepjob.engine.events import Noted, Reported
from sweepjob.kube.cluster.server import ApiError, ApiServer
from sweepjob.kube.cluster.views import PodView
from sweepjob.metrics.lines import Lines
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader

_RECENT_LINES = 1000
_ROTATION_BYTES = 10 * 2**20
_ROTATION_CHECK_SECONDS = 10
_GAP = (
    "Part of the log may have been rotated away before the operator read it, and with it some reports. "
    "Give the trainer's container a command and no tty, and its output is read inside the pod instead."
)


class Follower:
    """The API resumes a log only by time, and may repeat lines at a rotation. Lines' timestamps tell them apart."""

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
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        self._counted_until = (bookmark or "").encode()
        self._forgotten_until = self._last_read = b""
        self._run = b"", 0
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
        query = {"container": self._pod.trainer_name, "follow": "true", "timestamps": "true"}
        if self._last_read:
            query["sinceTime"] = datetime.fromtimestamp(int(_seconds(self._last_read)), UTC).isoformat()
        pieces, is_first, self._run = Lines(), True, (b"", 0)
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
        elif had_exited and is_first and (self._last_read or self._counted_until):
            self._tell(Noted([_GAP]))  # The last line that was read would have come again.

    def _begins_after_a_gap(self, stamp: bytes) -> bool:
        if position := max(self._last_read, self._counted_until):
            return _is_timestamp(stamp) and stamp > position
        # Nothing tells a log that was rotated before we came from that of a trainer that began in silence.
        rotation_possible_at = (self._pod.trainer.started_at or 0) + _ROTATION_CHECK_SECONDS
        return _is_timestamp(stamp) and min(self._began_at, _seconds(stamp)) > rotation_possible_at

    def _take(self, lines: list[bytes]) -> None:
        counted: list[bytes] = []
        fresh: list[bytes] = []
        for line in lines:
            stamp, _, text = line.partition(b" ")
            if _is_timestamp(stamp) and self._is_new(position := self._position(stamp)):
                (counted if position <= self._counted_until else fresh).append(text + b"\n")
                self._last_read = max(self._last_read, position)
        # The reader's state depends on earlier lines, so after a restart it reads those again, to no other effect.
        self._reader.feed(b"".join(counted))
        if fresh:
            self._deliver(self._reader.feed(b"".join(fresh)))
            # A follower that falls a whole rotation behind loses lines, and is not told.
            if self._bytes_read > _ROTATION_BYTES and time.time() > _seconds(self._last_read) + _ROTATION_CHECK_SECONDS:
                self._tell(Noted([_GAP]))

    def _position(self, stamp: bytes) -> bytes:
        """CRI-O gives one timestamp to all the lines that it reads at once, so those are numbered."""
        previous, count = self._run
        self._run = stamp, count + 1 if stamp == previous else 0
        return b"%s#%06d" % self._run

    def _is_new(self, position: bytes) -> bool:
        """Timestamps have a fixed width, but those of stdout and stderr can be slightly out of order."""
        if position <= self._forgotten_until or position in self._recent:
            return False
        self._recent[position] = None
        if len(self._recent) > _RECENT_LINES:
            self._forgotten_until = max(self._forgotten_until, self._recent.popitem(last=False)[0])
        return True

    def _deliver(self, reports: list[Report]) -> None:
        self._tell(Noted(self._reader.notes))
        self._tell(Reported(reports, bookmark=max(self._last_read, self._counted_until).decode()))


def _is_timestamp(word: bytes) -> bool:
    """The kubelet writes its own errors into the stream, with no timestamp."""
    return len(word) >= len(b"2000-01-01T00:00:00.000000000Z") and word[:4].isdigit() and word[10:11] == b"T"


def _seconds(stamp: bytes) -> float:
    return datetime.fromisoformat(stamp.partition(b"#")[0].decode()).timestamp()
