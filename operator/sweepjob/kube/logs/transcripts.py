"""Turns the lines of a pod's log into its attempts' SweepLogs."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Protocol

from sweepjob.api.log import LogKey
from sweepjob.kube.logs.archive import Archive
from sweepjob.worker import logs

type Line = tuple[bytes, bytes]
"""Its position and its text. A very long line comes in pieces."""

_GAP = "lines may be missing here, which the node rotated away before the operator had read them"
_MOST_OPEN = 1000


class Sink(Protocol):
    async def open(self, lines: Sequence[Line]) -> None:
        """Fetches what it needs in order to take these lines."""

    def take(self, lines: Sequence[Line], first: bytes) -> None:
        """`first` is the position of the first line that this operator has read of the pod."""

    def note_gap(self, *, at_start: bool = False) -> None: ...

    def secure(self) -> None:
        """The node will soon rotate the start away, and the operator may die before the end."""

    def close(self, position: bytes | None) -> None:
        """With a `position`, the rest could not be read."""


class Transcript:
    """One attempt's. It stores in tasks of the group, so that reading never waits for that."""

    def __init__(self, archive: Archive, key: LogKey, pod_uid: str, tasks: asyncio.TaskGroup) -> None:
        self._archive, self._key, self._pod_uid, self._tasks = archive, key, pod_uid, tasks
        self._excerpt = archive.commons.new_excerpt()
        self._stored_until = self._position = b""
        self._is_open = self._is_secured = self._is_complete = False
        archive.awaited.add(key)

    async def open(self, lines: Sequence[Line] = ()) -> None:
        was_open, self._is_open = self._is_open, True
        stored = None if was_open else await self._archive.fetch(self._key)
        if stored is None or stored.pod_uid is None:
            return
        is_own = stored.pod_uid == self._pod_uid
        self._is_complete = stored.position is None if is_own else self._archive.job.spec.workers is not None
        if self._is_complete:
            return
        with suppress(ValueError):
            self._excerpt.restore(stored)
        if is_own:
            self._stored_until, self._is_secured = (stored.position or "").encode(), True
        else:
            self._excerpt.remark("the attempt starts again in another pod")

    def take(self, lines: Sequence[Line], first: bytes) -> None:
        if self._is_complete or not (new := [line for line in lines if line[0] > self._stored_until]):
            return
        if not self._position and b"" < self._stored_until < first:
            self.note_gap()
        self._position = max(self._position, max(new)[0])
        self._excerpt.write(b"".join(text for _, text in new))

    def note_gap(self, *, at_start: bool = False) -> None:
        if not at_start:
            self._excerpt.remark(_GAP, is_gap=True)
        elif not self._stored_until:
            self._excerpt.preface(_GAP)

    def secure(self) -> None:
        if self._position and not (self._is_secured or self._is_complete):
            self._is_secured = True
            log = self._excerpt.pack(self._pod_uid, self._position.decode())
            self._tasks.create_task(self._archive.store(self._key, log))

    def close(self, position: bytes | None = None) -> None:
        self._tasks.create_task(self._store(position))

    async def _store(self, position: bytes | None) -> None:
        archive, text = self._archive, self._excerpt.short_text
        try:
            if self._is_complete or (position is not None and not self._position):
                return
            if text is None or not await archive.is_in_record(self._key, text):
                log = self._excerpt.pack(self._pod_uid, position.decode() if position else None)
                await archive.store(self._key, log)
        finally:
            archive.awaited.discard(self._key)


class WorkerTranscripts:
    """A worker's log holds those of all its attempts."""

    def __init__(self, archive: Archive, pod_uid: str, tasks: asyncio.TaskGroup) -> None:
        self._archive, self._pod_uid, self._tasks = archive, pod_uid, tasks
        self._transcripts: dict[bytes, Transcript] = {}
        self._begun: set[bytes] = set()
        self._unfinished = b""
        """Whose line the last piece did not end."""

    async def open(self, lines: Sequence[Line]) -> None:
        for name in {logs.split(text)[0] for _, text in lines} - self._transcripts.keys():
            if len(self._transcripts) < _MOST_OPEN and (key := self._own(name)):
                self._transcripts[name] = transcript = Transcript(self._archive, key, self._pod_uid, self._tasks)
                await transcript.open()

    def take(self, lines: Sequence[Line], first: bytes) -> None:
        for (name, mark), own in groupby(map(self._split, lines), key=lambda each: each[:2]):
            if (transcript := self._transcripts.get(name)) is None:
                continue
            if name not in self._begun and mark is not logs.Mark.START:
                transcript.note_gap(at_start=True)
            self._begun.add(name)
            if mark is logs.Mark.TEXT:
                transcript.take([line for *_, line in own], first)
            elif mark is logs.Mark.END:
                del self._transcripts[name]
                self._begun.remove(name)
                transcript.close()

    def note_gap(self, *, at_start: bool = False) -> None:
        """At the start there is no need to guess, as each attempt's first line is marked."""
        for transcript in () if at_start else self._transcripts.values():
            transcript.note_gap()

    def secure(self) -> None:
        for transcript in self._transcripts.values():
            transcript.secure()

    def close(self, position: bytes | None) -> None:
        for transcript in self._transcripts.values():
            transcript.close(position)

    def _split(self, line: Line) -> tuple[bytes, logs.Mark, Line]:
        position, text = line
        name, mark, text = (self._unfinished, logs.Mark.TEXT, text) if self._unfinished else logs.split(text)
        self._unfinished = b"" if line[1].endswith(b"\n") else name
        return name, mark, (position, text)

    def _own(self, name: bytes) -> LogKey | None:
        """A worker speaks only for its own trials. Who ran an earlier attempt is no longer known."""
        key = LogKey.parse(name.decode(errors="replace"))
        if key is None or key.node or (status := self._archive.status(key)) is None:
            return None
        is_current = key.attempt == status.attempt and status.bookkeeping.pod_uid in (None, self._pod_uid)
        return key if is_current or 0 < key.attempt < status.attempt else None
