"""Reads one container's log from its first line to its last, while the node rotates it and until the pod is gone."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, suppress
from http import HTTPStatus

from sweepjob.api.log import LogKey
from sweepjob.kube.cluster.cursor import ROTATION_BYTES, ROTATION_CHECK_SECONDS, Cursor, is_timestamp, seconds
from sweepjob.kube.cluster.server import PODS, ApiError
from sweepjob.kube.cluster.views import PodView
from sweepjob.kube.logs.archive import Archive
from sweepjob.kube.logs.transcripts import Sink, Transcript, WorkerTranscripts

logger = logging.getLogger(__name__)

_LONGEST_PIECE = 64 * 1024
_LONGEST_STAMP = 64
_SECURED_BYTES = ROTATION_BYTES * 2 // 5
_SILENCE_SECONDS = 20
"""How long the log of a container that has ended may keep us waiting."""
_LONGEST_WAIT = 10
_PROMPT_SECONDS = 5


def speaker(pod: PodView, *, has_reported: bool) -> str | None:
    """The container whose log is the attempt's. A trainer can report before the kubelet knows that it has started."""
    if has_reported or pod.trainer.started_at is not None or pod.trainer.exit:
        return pod.trainer_name
    failed = (name for name, each in pod.init_containers.items() if each.exit and each.exit.code)
    return next(failed, None) if pod.ended else None


class Recording:
    def __init__(
        self, archive: Archive, key: LogKey, pod: PodView, container: str, on_done: Callable[[], None]
    ) -> None:
        self._archive, self._commons, self._key = archive, archive.commons, key
        self._pod, self._container = pod, container
        self._is_worker = archive.job.spec.workers is not None
        self._cursor, self._first, self._rest, self._bytes_read = Cursor(), b"", b"", 0
        self._is_leaving = self._has_exited = self._is_whole = self._is_start_checked = False
        self._created_at = self._began_at = time.time()
        self._behind_at: float | None = None
        self._changed = asyncio.Event()
        self._patience: asyncio.Timeout | None = None
        self.task = asyncio.create_task(self._record())
        self.task.add_done_callback(lambda _: on_done())

    def observe(self, pod: PodView, *, is_wanted: bool, is_over: bool) -> None:
        before = self._is_leaving, self._has_exited, self._pod.trainer.started_at
        self._pod = pod
        self._is_leaving |= pod.deleted or not is_wanted
        self._has_exited |= is_over or pod.trainer.exit is not None
        if before != (self._is_leaving, self._has_exited, pod.trainer.started_at):
            self._changed.set()
            self._renew_patience()

    def needs_pod(self, has_come: Callable[[float], bool]) -> bool:
        """One that has ended holds no GPU. A worker may be done before the kubelet is ready to serve its log."""
        pod = self._pod
        if self.task.done() or pod.deleted:
            return False
        is_unknown = self._is_worker and pod.trainer.started_at is None
        return pod.ended or (is_unknown and not has_come(self._created_at + _PROMPT_SECONDS))

    async def _record(self) -> None:
        try:
            async with self._turn(), asyncio.TaskGroup() as tasks:
                archive, uid = self._archive, self._pod.uid
                sink: Sink = (
                    WorkerTranscripts(archive, uid, tasks)
                    if self._is_worker
                    else Transcript(archive, self._key, uid, tasks)
                )
                await sink.open([])
                with suppress(TimeoutError):
                    async with asyncio.timeout(None) as self._patience:
                        self._renew_patience()
                        await self._read(sink)
                self._patience = None
                await self._take(sink, [self._rest] if self._rest else [])
                self._check_start(sink)
                sink.close(None if self._is_whole else self._cursor.last)
        except Exception:
            logger.exception("The log of %s is lost to an unexpected error", self._pod.name)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """A pod that cannot be followed is read at its end. A worker's may live for days, and is always followed."""
        commons, node = self._commons, self._pod.node
        while not (self._is_worker or commons.may_follow(node)):
            if self._is_leaving or self._has_exited:
                async with commons.ended if self._has_exited and not self._pod.deleted else commons.dying:
                    yield
                return
            await self._wait(_LONGEST_WAIT)
        commons.followed[node] += 1
        try:
            yield
        finally:
            commons.followed[node] -= 1
            commons.followed = +commons.followed

    async def _read(self, sink: Sink) -> None:
        self._began_at, delay = time.time(), 0.1
        while True:
            # The stream also ends when the API server restarts, so only one opened after the exit is surely whole.
            had_exited = self._has_exited
            self._changed.clear()
            try:
                await self._read_stream(sink, follow=not had_exited)
            except ApiError as error:
                if error.not_found or (error.refused and had_exited):
                    return
                self._is_whole &= error.refused or self._is_leaving
            else:
                if had_exited:
                    return
            is_urgent = self._is_leaving or self._has_exited
            delay = min(1.2 * delay, 1 if is_urgent else _LONGEST_WAIT)
            await self._wait(delay)

    async def _read_stream(self, sink: Sink, *, follow: bool) -> None:
        path = PODS.path(self._archive.job.metadata.namespace, self._pod.name, "log")
        query = self._cursor.resume() | {"container": self._container, "follow": str(follow).lower()}
        rest, is_first = b"", True
        async with aclosing(self._archive.api.stream(path, **query)) as chunks:
            async for chunk in chunks:
                self._renew_patience()
                *lines, rest = _pieces(rest + chunk)
                stamp, space, _ = (lines[0] if lines else rest).partition(b" ")
                if is_first and space:
                    if not is_timestamp(stamp):
                        raise ApiError(f"the kubelet has no log of {self._pod.name}", status=HTTPStatus.BAD_REQUEST)
                    if b"" < self._cursor.last < stamp:
                        sink.note_gap()
                    is_first = self._is_whole = False
                self._rest = self._rest if is_first else rest
                await self._take(sink, lines)
        self._is_whole = True

    async def _take(self, sink: Sink, stamped: list[bytes]) -> None:
        cursor, previous, started = self._cursor, self._cursor.last, time.monotonic()
        parts = (line.partition(b" ") for line in stamped)
        lines = [(position, text) for stamp, _, text in parts if (position := cursor.advance(stamp))]
        spent = time.monotonic() - started
        if lines:
            await sink.open(lines)
            started, self._first = time.monotonic(), self._first or lines[0][0]
            # The kubelet goes on with the newest file. One that it skips shows as a leap that we did not wait through.
            is_behind = self._behind_at is not None and started < self._behind_at + _PROMPT_SECONDS
            if is_behind and seconds(cursor.last) > seconds(previous) + ROTATION_CHECK_SECONDS - 1:
                sink.note_gap()
            sink.take(lines, self._first)
            before = self._bytes_read
            self._bytes_read += sum(len(position) + len(text) for position, text in lines)
            self._behind_at = started if cursor.may_have_lost_lines(self._bytes_read) else None
            if before // _SECURED_BYTES < self._bytes_read // _SECURED_BYTES and not self._has_exited:
                self._check_start(sink)
                sink.secure()
            spent += time.monotonic() - started
        await self._commons.pay(spent)

    def _check_start(self, sink: Sink) -> None:
        """Nothing tells a log that was rotated before we came from that of a trainer that began in silence.

        So it goes by whether the trainer, at the rate at which it prints, could have filled a file in that time.
        """
        if self._is_start_checked or not self._first or (started_at := self._pod.trainer.started_at) is None:
            return
        self._is_start_checked, first = True, seconds(self._first)
        rate = self._bytes_read / max(ROTATION_CHECK_SECONDS, seconds(self._cursor.last) - first)
        if started_at + _PROMPT_SECONDS < first < self._began_at and (first - started_at) * rate > ROTATION_BYTES / 4:
            sink.note_gap(at_start=True)

    def _renew_patience(self) -> None:
        if self._patience and self._has_exited and not self._patience.expired():
            self._patience.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)

    async def _wait(self, longest: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(longest):
                await self._changed.wait()


def _pieces(stamped: bytes) -> Iterator[bytes]:
    """Whole lines, and last the one that has not ended. Each piece of a very long line gets that line's timestamp."""
    *lines, rest = stamped.split(b"\n")
    for line, ending in (*((line, b"\n") for line in lines), (rest, b"")):
        while len(line) > _LONGEST_PIECE:
            yield line[:_LONGEST_PIECE]
            line = line[: line.find(b" ", 0, _LONGEST_STAMP) + 1] + line[_LONGEST_PIECE:]
        yield line + ending
