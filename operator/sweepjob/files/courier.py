"""Keeps one attempt's files: restores them before the trainer starts, and sends them while it runs and after."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sweepjob.errors import SweepError
from sweepjob.files import tree, wholeness
from sweepjob.files.copying import Copier
from sweepjob.files.parcel import MOST_ENTRIES, Contents, Entry, ParcelError
from sweepjob.files.permits import Permits
from sweepjob.files.protocol import Ask, Purpose
from sweepjob.files.transfer import NotHeldError, PassingError, RefusedError, Transfer
from sweepjob.files.tree import ChangedError, Snapshot
from sweepjob.files.workspace import Workspace

_LOOK_SECONDS = 0.5
_IDLE_PER_LOOK, _IDLE_PER_CHECKPOINT = 50, 2
"""After a look's processor time, or a checkpoint's duration, the courier is idle for so many times as long."""
_LOGS_SECONDS = 60
_REFUSED_SECONDS = 30
_OVERDUE_SECONDS = 900
_FRESH_LOOKS, _MOST_LOOKS = 2, 20
_FAILURES = (OSError, ParcelError, PassingError, RefusedError, ValueError)

type _Carry = Callable[[Sequence[Entry], Contents], None]


class Errand(NamedTuple):
    trial: str
    """The name of the trial's folder, which is the trial's own until it is retried."""
    attempt: int
    paths: Sequence[str]
    resumes: bool
    is_mounted: bool = False
    """The output folder is on the user's own claim, so that no vault is needed."""
    only_restores: bool = False


class Courier:
    """Make it before the trainer starts, and use that one for all three steps.

    Files that are under the errand's paths by then are kept only if they change, or if this courier restores them.
    """

    def __init__(
        self,
        errand: Errand,
        operator_url: str,
        credentials: Path,
        outputs: Path,
        workdir: Path,
        *,
        is_in_touch: bool = True,
    ) -> None:
        """`is_in_touch`: the pod is known to reach the operator."""
        self._errand, self._permits = errand, Permits(operator_url, credentials, has_answered=is_in_touch)
        self._workspace = Workspace(outputs, workdir, errand.paths)
        self._copier = Copier(outputs) if errand.is_mounted else None
        self._stored: Snapshot = {}
        """The files here as they were when they were last sent or restored."""
        self._rest = wholeness.Rest()
        self._checkpoint: Transfer | None = None
        self._sending = threading.Lock()
        self._sent_at = time.monotonic()
        self._changes = 0
        self._told: set[str] = set()

    @property
    def has_work(self) -> bool:
        """Whether `save` would have anything to send or to tell."""
        return _has_files(self._look()) or bool(self._workspace.left_out or self._workspace.shared_paths)

    def restore(self) -> None:
        """Raises SweepError if there are stored files that cannot be had."""
        try:
            if self._copier:
                self._stored = self._workspace.put_back(*self._copier.stored())
            else:
                self._permits.insist(self._ask("restore"), self._fetch)
        except (*_FAILURES, ChangedError) as error:
            raise SweepError(f"The checkpoint of {self._errand.trial} could not be restored: {error}.") from None

    def watch(self, ended: threading.Event) -> None:
        if not self._errand.only_restores:
            # In a thread of its own, since a call that hangs must not hold up the last save.
            threading.Thread(target=self._watch, args=[ended], daemon=True).start()
        ended.wait()
        if transfer := self._checkpoint:
            transfer.cancel()

    def save(self, *, was_cut_short: bool = False) -> None:
        """`was_cut_short`: the trainer failed or was killed, so that it may have been in the middle of a file."""
        if self._errand.only_restores:
            return
        for path in self._workspace.shared_paths:
            _say(f"{path} is a link, so what was written there is not kept with the trial.")
        try:
            if _has_files(snapshot := self._look()) and not self._save(snapshot, was_cut_short):
                return
        except _FAILURES as error:
            self._tell_trouble(f"The files of {self._errand.trial} were not saved: {error}.")
            return
        if paths := sorted(self._workspace.left_out):
            which = paths[0] + (f" and {len(paths) - 1} more" if paths[1:] else "")
            self._tell_trouble(f"Some files of {self._errand.trial} could not be read, and are not kept: {which}.")

    def _fetch(self, transfer: Transfer) -> None:
        with transfer.fetched() as parcel:
            if parcel:
                self._stored = self._workspace.put_back(parcel.entries, parcel.contents)
                parcel.check_seal()

    def _save(self, snapshot: Snapshot, was_cut_short: bool) -> bool:
        """False if the operator does not want them."""
        may_fall_back = was_cut_short and wholeness.without_logs(self._stored)
        if torn := may_fall_back and wholeness.find_torn(snapshot, self._stored, self._rest.being_written):
            _say(f"{torn} was left half-written, so the last whole checkpoint is kept instead.")
            snapshot = self._stored

        def send(carry: _Carry) -> None:
            nonlocal snapshot
            try:
                self._send(snapshot, carry)
            except (ChangedError, NotHeldError) as error:
                if not torn:  # Otherwise a later checkpoint has arrived, unconfirmed, and is to stay.
                    snapshot = self._look_again(snapshot)
                    raise PassingError(error) from None

        while self._copier:
            with suppress(PassingError):
                send(self._copier.copy)
                return True
        if is_wanted := self._permits.insist(self._ask("save"), lambda transfer: send(transfer.send)):
            self._permits.tell(self._ask("saved"))
        return is_wanted

    def _look_again(self, earlier: Snapshot) -> Snapshot:
        """What some other process goes on rewriting is left out in the end, so that it costs no other file."""
        self._changes += 1
        left_out, snapshot = self._workspace.left_out, self._look()
        if self._changes <= _FRESH_LOOKS:
            return snapshot
        steady = {name: found for name, found in earlier.items() if tree.still_holds(found, snapshot.get(name))}
        lost = (found.path for name, found in snapshot.items() if name not in steady and found.entry.is_file)
        self._workspace.left_out |= left_out.union(lost)
        if self._changes > _MOST_LOOKS:
            raise RefusedError("they keep changing while they are read")
        return steady

    def _watch(self, ended: threading.Event) -> None:
        is_noticed, pause = self._errand.is_mounted, _LOOK_SECONDS
        while (self._errand.resumes or not is_noticed) and not ended.wait(pause):
            if not (self._permits.has_answered or self._errand.is_mounted):
                with suppress(PassingError):
                    self._permits.ask(self._ask("hello"))
            busy_since = time.thread_time()
            has_files = _has_files(snapshot := self._look())
            is_due = self._errand.resumes and self._rest.follow(snapshot) and self._is_news(self._sendable(snapshot))
            pause = max(_LOOK_SECONDS, (time.thread_time() - busy_since) * _IDLE_PER_LOOK)
            if has_files and not is_noticed:
                with suppress(PassingError):
                    is_noticed = bool(self._permits.ask(self._ask("notice")))
            if is_due:
                pause = max(pause, self._try_checkpoint(ended))
            if time.monotonic() - self._rest.reached_at > _OVERDUE_SECONDS and self._errand.resumes:
                self._tell_trouble(f"The files of {self._errand.trial} never stop changing, so no checkpoint is kept.")

    def _sendable(self, snapshot: Snapshot) -> Snapshot:
        """A file that is left open stays as it was stored."""
        earlier = {name: self._stored[name] for name in self._rest.left_open & self._stored.keys() & snapshot.keys()}
        closed = {name: found for name, found in snapshot.items() if name not in self._rest.left_open}
        return closed | {name: found for name, found in earlier.items() if found.entry.is_file}

    def _is_news(self, snapshot: Snapshot) -> bool:
        if snapshot == self._stored or not _has_files(snapshot):
            return False
        now, before = wholeness.without_logs(snapshot), wholeness.without_logs(self._stored)
        # A script may clear away its last checkpoint well before it writes the next.
        if now != before:
            return not now.items() <= before.items()
        return not self._stored or time.monotonic() - self._sent_at > _LOGS_SECONDS

    def _try_checkpoint(self, ended: threading.Event) -> float:
        """Gives the seconds to leave before the next."""
        started = time.monotonic()
        try:
            if self._copier:
                carry: _Carry = self._copier.copy
            elif transfer := self._permits.obtain(self._ask("checkpoint")):
                self._checkpoint, carry = transfer, transfer.send
            else:
                return _REFUSED_SECONDS
            # Only now, since files may be at rest for less time than the operator takes to answer.
            if (snapshot := self._rest.catch(self._look)) and self._is_news(snapshot := self._sendable(snapshot)):
                self._send(snapshot, carry, ended)
                self._sent_at = time.monotonic()
        except ChangedError, NotHeldError, PassingError:
            pass
        except _FAILURES as error:
            self._tell_trouble(f"A checkpoint of {self._errand.trial} was not saved: {error}.")
            return _REFUSED_SECONDS
        return (time.monotonic() - started) * _IDLE_PER_CHECKPOINT

    def _send(self, snapshot: Snapshot, carry: _Carry, ended: threading.Event | None = None) -> None:
        """`ended` comes with a checkpoint, which gives way to the last save."""

        def check_turn() -> None:
            if ended and ended.is_set():
                raise PassingError("the trainer has ended")

        def contents(entry: Entry) -> Iterator[bytes]:
            for piece in tree.read(snapshot[entry.name], may_grow=not ended or wholeness.is_log(entry.name)):
                check_turn()
                yield piece

        if len(snapshot) > MOST_ENTRIES:
            raise RefusedError(f"there are more than {MOST_ENTRIES:,} files and folders")
        with self._sending:
            check_turn()
            entries = list(self._list(snapshot))
            # Small files go first, as they are the likeliest to be written again soon.
            entries.sort(key=lambda entry: entry.size)
            try:
                carry(entries, contents)
            except NotHeldError:
                self._stored = {}
                raise
            self._stored = snapshot

    def _list(self, snapshot: Snapshot) -> Iterator[Entry]:
        for name, found in snapshot.items():
            if not found.entry.is_file:
                yield found.entry
            elif os.access(found.path, os.R_OK) or not os.path.lexists(found.path):
                yield found.entry._replace(is_enclosed=self._stored.get(name) != found)
            else:
                self._workspace.left_out.add(found.path)

    def _look(self) -> Snapshot:
        if self._copier:
            return self._workspace.look_at_paths()
        return self._workspace.look(to_restore=self._errand.resumes)

    def _ask(self, purpose: Purpose) -> Ask:
        return Ask(self._errand.trial, self._errand.attempt, purpose)

    def _tell_trouble(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            _say(message)
            self._permits.tell(self._ask("trouble")._replace(message=_printable(message)))


def _has_files(snapshot: Snapshot) -> bool:
    return any(found.entry.kind != "folder" for found in snapshot.values())


def _printable(message: str) -> str:
    return message.encode(errors="backslashreplace").decode()[:1000]


def _say(message: str) -> None:
    with suppress(OSError):
        print(f"sweepjob: {_printable(message)}", file=sys.stderr, flush=True)
