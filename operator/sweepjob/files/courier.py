"""Keeps one attempt's files: restores them before the trainer starts, and sends them while it runs and after."""

import json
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
from sweepjob.files.parcel import MOST_ENTRIES, Entry, ParcelError
from sweepjob.files.protocol import PERMIT_PATH, Ask, Permit
from sweepjob.files.transfer import NotHeldError, PassingError, RefusedError, Transfer
from sweepjob.files.tree import ChangedError, Snapshot
from sweepjob.files.workspace import Workspace
from sweepjob.sidecar.channels import DeliveryError, HttpChannel
from sweepjob.sidecar.config import TOKEN_FILE

PATIENCE_SECONDS = 600.0
_TELLING_SECONDS = 15
_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.1, 1.0
_LOOK_SECONDS = 0.5
_IDLE_PER_LOOK, _IDLE_PER_CHECKPOINT = 50, 2
"""How many times as long as each took the courier then leaves the processor and the network to the trainer."""
_LOGS_SECONDS = 60
_REFUSED_SECONDS = 30
_OVERDUE_SECONDS = 900
_FAILURES = (OSError, ParcelError, PassingError, RefusedError)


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

    def __init__(self, errand: Errand, operator_url: str, credentials: Path, outputs: Path, workdir: Path) -> None:
        self._errand, self._operator_url, self._credentials = errand, operator_url, credentials
        self._workspace = Workspace(outputs, workdir, errand.paths)
        self._copier = Copier(self._workspace) if errand.is_mounted else None
        self._stored: Snapshot = {}
        """The files here as they were when they were last sent or restored."""
        self._rest = wholeness.Rest()
        self._transfer: Transfer | None = None
        self._copying = threading.Lock()
        self._told: set[str] = set()

    @property
    def has_work(self) -> bool:
        """Whether `save` would have anything to send or to tell."""
        return _has_files(self._look()) or bool(self._workspace.unreadable or self._workspace.shared_paths)

    def restore(self) -> None:
        """Raises SweepError if there are stored files that cannot be had."""
        try:
            if self._copier:
                self._stored = self._copier.restore()
            else:
                self._persist(Ask(self._errand.trial, self._errand.attempt, "restore"), self._fetch)
        except (*_FAILURES, ChangedError) as error:
            raise SweepError(f"The checkpoint of {self._errand.trial} could not be restored: {error}.") from None

    def watch(self, ended: threading.Event) -> None:
        if not self._errand.only_restores:
            # In a thread of its own, since a call that hangs must not hold up the last save.
            threading.Thread(target=self._watch, args=[ended], daemon=True).start()
        ended.wait()
        if transfer := self._transfer:
            transfer.cancel()

    def save(self, *, was_cut_short: bool = False) -> None:
        """`was_cut_short`: the trainer failed or was killed, so that it may have been in the middle of a file."""
        if self._errand.only_restores:
            return
        for path in self._workspace.shared_paths:
            _say(f"{path} is a link, so what was written there is not kept with the trial.")
        snapshot = self._look()
        if not _has_files(snapshot):
            self._tell_unreadable()
            return
        may_fall_back = was_cut_short and wholeness.without_logs(self._stored)
        if may_fall_back and (torn := wholeness.find_torn(snapshot, self._stored, self._rest.being_written)):
            _say(f"{torn} was left half-written, so the last whole checkpoint is kept instead.")
            snapshot = self._stored
        try:
            self._save(snapshot)
        except _FAILURES as error:
            self._tell_trouble(f"The files of {self._errand.trial} were not saved: {error}.")

    def _save(self, snapshot: Snapshot) -> None:
        def send(transfer: Transfer | None) -> None:
            nonlocal snapshot
            try:
                self._send(snapshot, transfer)
            except ChangedError as error:
                snapshot = self._look()
                raise PassingError(error) from None

        if self._copier:
            deadline = time.monotonic() + _TELLING_SECONDS
            _retry(lambda: send(None), lambda: deadline)
        elif self._persist(Ask(self._errand.trial, self._errand.attempt, "save"), send):
            self._tell(Ask(self._errand.trial, self._errand.attempt, "saved"))
        else:
            return
        self._tell_unreadable()

    def _fetch(self, transfer: Transfer) -> None:
        with transfer.fetched() as parcel:
            if parcel:
                self._stored = self._workspace.put_back(parcel.entries, parcel.contents)
                parcel.check_seal()

    def _watch(self, ended: threading.Event) -> None:
        is_noticed, pause = self._errand.is_mounted, _LOOK_SECONDS
        sent_at = rested_at = time.monotonic()
        while (self._errand.resumes or not is_noticed) and not ended.wait(pause):
            started = time.monotonic()
            snapshot = self._look()
            pause = max(_LOOK_SECONDS, (time.monotonic() - started) * _IDLE_PER_LOOK)
            if not _has_files(snapshot):
                rested_at = started
                continue
            with suppress(PassingError):
                is_noticed = is_noticed or bool(self._ask(Ask(self._errand.trial, self._errand.attempt, "notice")))
            if not self._errand.resumes:
                continue
            if rested := self._at_rest(snapshot):
                rested_at = time.monotonic()
                if self._is_news(rested, with_logs=started - sent_at > _LOGS_SECONDS):
                    pause = max(pause, self._send_checkpoint(rested, ended))
                    sent_at = time.monotonic()
            elif started - rested_at > _OVERDUE_SECONDS:
                self._tell_trouble(f"The files of {self._errand.trial} never stop changing, so no checkpoint is kept.")

    def _at_rest(self, snapshot: Snapshot) -> Snapshot | None:
        """What can be sent now. A file that is left open stays as it was stored."""
        if not self._rest.is_reached(snapshot):
            if not self._rest.is_restless:
                return None
            time.sleep(wholeness.BRIEF_REST_SECONDS)
            if not self._rest.is_reached(snapshot := self._look()):
                return None
        for name in self._rest.left_open:
            if name in self._stored and self._stored[name].entry.is_file:
                snapshot[name] = self._stored[name]
            else:
                del snapshot[name]
        return snapshot

    def _is_news(self, snapshot: Snapshot, *, with_logs: bool) -> bool:
        if snapshot == self._stored:
            return False
        now, before = wholeness.without_logs(snapshot), wholeness.without_logs(self._stored)
        # A script may clear away its last checkpoint well before it writes the next.
        if now != before:
            return not now.items() <= before.items()
        return with_logs or not self._stored

    def _send_checkpoint(self, snapshot: Snapshot, ended: threading.Event) -> float:
        """Gives the seconds to leave before the next."""
        started, ask = time.monotonic(), Ask(self._errand.trial, self._errand.attempt, "checkpoint")
        try:
            transfer = None
            if not self._copier:
                if (permit := self._ask(ask)).verdict != "go":
                    return _REFUSED_SECONDS if permit.verdict == "skip" else 0
                self._transfer = transfer = Transfer(permit.vault, ask, self._credentials / TOKEN_FILE)
            self._send(snapshot, transfer, ended=ended)
        except ChangedError, PassingError:
            pass
        except _FAILURES as error:
            self._tell_trouble(f"A checkpoint of {self._errand.trial} was not saved: {error}.")
            return _REFUSED_SECONDS
        return (time.monotonic() - started) * _IDLE_PER_CHECKPOINT

    def _send(self, snapshot: Snapshot, transfer: Transfer | None, ended: threading.Event | None = None) -> None:
        """`ended` is given with a checkpoint, which gives way to the last save once it is set."""
        if len(snapshot) > MOST_ENTRIES:
            raise RefusedError(f"there are more than {MOST_ENTRIES:,} files and folders")
        earlier = self._stored
        snapshot = self._readable(snapshot)
        entries = [
            found.entry._replace(is_enclosed=False)
            if found.entry.is_file and earlier.get(name) == found
            else found.entry
            for name, found in snapshot.items()
        ]
        # Small files go first, as they are the likeliest to be written again soon.
        entries.sort(key=lambda entry: entry.size)

        def contents(entry: Entry) -> Iterator[bytes]:
            for piece in tree.read(snapshot[entry.name], may_grow=not ended or wholeness.is_log(entry.name)):
                check_turn()
                yield piece

        def check_turn() -> None:
            if ended and ended.is_set():
                raise PassingError("the trainer has ended")

        if self._copier:
            with self._copying:
                check_turn()
                self._copier.copy(entries, contents, self._stored)
                self._stored = snapshot
        elif transfer:
            check_turn()
            try:
                transfer.send(entries, contents)
            except NotHeldError:
                self._stored = {}
                raise PassingError("the vault has lost the earlier save") from None
            self._stored = snapshot

    def _look(self) -> Snapshot:
        if self._copier:
            return self._workspace.look_at_paths()
        return self._workspace.look(to_restore=self._errand.resumes)

    def _readable(self, snapshot: Snapshot) -> Snapshot:
        files = (found for name, found in snapshot.items() if found.entry.is_file and self._stored.get(name) != found)
        closed = {found.path for found in files if not os.access(found.path, os.R_OK) and os.path.lexists(found.path)}
        self._workspace.unreadable += closed
        return {name: found for name, found in snapshot.items() if found.path not in closed}

    def _persist(self, ask: Ask, exchange: Callable[[Transfer], None]) -> bool:
        """False if the operator wants no transfer."""
        farthest, deadline = 0, time.monotonic() + PATIENCE_SECONDS

        def try_once() -> bool:
            nonlocal farthest, deadline
            if (permit := self._ask(ask)).verdict == "skip":
                return False
            if permit.verdict != "go":
                raise PassingError("the place for them did not become ready")
            transfer = Transfer(permit.vault, ask, self._credentials / TOKEN_FILE)
            try:
                exchange(transfer)
            finally:
                if transfer.sent_bytes > farthest:
                    farthest, deadline = transfer.sent_bytes, time.monotonic() + PATIENCE_SECONDS
            return True

        return _retry(try_once, lambda: deadline)

    def _ask(self, ask: Ask) -> Permit:
        channel = HttpChannel(self._operator_url, self._credentials)
        try:
            reply = channel.post(PERMIT_PATH, json.dumps(ask._asdict()))
            return Permit(reply["verdict"], reply.get("vault", ""))
        except (DeliveryError, KeyError, TypeError) as error:
            raise PassingError(f"{channel.peer} did not answer ({error})") from None
        finally:
            channel.close()

    def _tell(self, ask: Ask) -> None:
        deadline = time.monotonic() + _TELLING_SECONDS
        with suppress(PassingError):
            _retry(lambda: self._ask(ask), lambda: deadline)

    def _tell_trouble(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            _say(message)
            self._tell(Ask(self._errand.trial, self._errand.attempt, "trouble", _printable(message)))

    def _tell_unreadable(self) -> None:
        if paths := sorted(set(self._workspace.unreadable)):
            which = paths[0] + (f" and {len(paths) - 1} more" if paths[1:] else "")
            self._tell_trouble(f"Some files of {self._errand.trial} could not be read, and are not kept: {which}.")


def _retry[T](action: Callable[[], T], deadline: Callable[[], float]) -> T:
    started = time.monotonic()
    while True:
        try:
            return action()
        except PassingError:
            if (now := time.monotonic()) > deadline():
                raise
            time.sleep(min(max(_POLL_SECONDS, (now - started) / 50), _SLOWEST_POLL_SECONDS))


def _has_files(snapshot: Snapshot) -> bool:
    return any(found.entry.kind != "folder" for found in snapshot.values())


def _printable(message: str) -> str:
    return message.encode(errors="backslashreplace").decode()[:1000]


def _say(message: str) -> None:
    with suppress(OSError):
        print(f"sweepjob: {_printable(message)}", file=sys.stderr, flush=True)
