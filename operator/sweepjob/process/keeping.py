"""The runner's end of a keeper, be it forked or fresh."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
lazy import resource

from sweepjob.trainer_path import sweepjob_keeper
from sweepjob.trainer_path.sweepjob_keeper import CANNOT_RUN, KILL, MARKED_LIMIT, TERMINATE, Request, processes

KILLED = 128 + signal.SIGKILL


class Exit(NamedTuple):
    code: int
    cause: str = ""
    """Set if the keeper knows more than the code tells."""


class Listener(NamedTuple):
    """Is called from a thread of the keeper's own."""

    on_start: Callable[[int], None]
    on_silence: Callable[[], None]
    """The forked keeper never answered, and a fresh one takes its place."""
    on_exit: Callable[[], None]


class Keeper:
    def __init__(self, request: Request, forked: socket.socket | None, lock: int | None, listener: Listener) -> None:
        self._request, self._lock_file, self._listener = request, lock, listener
        self._connection = forked
        self._changing = threading.Lock()
        self.session: int | None = None
        """Set once the trainer is being started."""
        self.is_halted = False
        self.exit: Exit | None = None
        threading.Thread(target=self._run, daemon=True).start()

    def halt(self, *, at_once: bool = False) -> None:
        with self._changing, suppress(OSError):
            is_news, self.is_halted = at_once or not self.is_halted, True
            if self._connection and self.session is None:
                self._connection.shutdown(socket.SHUT_RDWR)
            elif self._connection and is_news:
                self._connection.send(KILL if at_once else TERMINATE)

    def _run(self) -> None:
        try:
            ended = self._follow(self._connection) if self._connection else None
            if not (ended or self.is_halted):
                if self._connection:
                    self._listener.on_silence()
                ended = self._start_fresh()
        except OSError as error:
            ended = Exit(CANNOT_RUN, f"The trainer could not be started: {error}")
        self.exit = ended or Exit(KILLED)
        self._listener.on_exit()

    def _start_fresh(self) -> Exit | None:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                command = [sys.executable, "-I", "-S", sweepjob_keeper.__file__]
                process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=self._lock_file)
            with process:
                self._connection = ours
                return self._follow(ours)

    def _follow(self, connection: socket.socket) -> Exit | None:
        """None if no trainer was started."""
        with connection, connection.makefile("rb") as replies, suppress(ConnectionError):
            session = replies.readline()
            with self._changing:
                if self.is_halted or not session.strip().isdigit():
                    return None
                connection.sendall(json.dumps(vars(self._request)).encode() + b"\n")
                self.session = int(session)
                replies.readline()
            self._listener.on_start(self.session)
            code, _, cause = os.fsdecode(replies.readline()).strip().partition(" ")
            if code:
                return Exit(int(code), cause)
        if self.session is None:
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.session, signal.SIGKILL)  # The keeper itself was killed.
        _kill_marked(self._request.mark)
        return Exit(KILLED)


def new_mark() -> int:
    return 2**61 + secrets.randbits(61)


def _kill_marked(mark: int) -> None:
    """Those that have left the keeper's group. One may fork meanwhile, so it looks until it finds no more."""
    killed: set[int] = set()
    while marked := {pid for pid in processes() if _mark_of(pid) == mark} - killed:
        killed |= marked
        for pid in marked:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def _mark_of(pid: int) -> int | None:
    with suppress(OSError):
        return resource.prlimit(pid, MARKED_LIMIT)[0]
    return None
