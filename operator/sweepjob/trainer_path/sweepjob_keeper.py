"""Stands in for a container: runs one trainer, copies its output to a log, and lets nothing of it live on.

Standard input is a socket to the runner. The keeper writes its process id there, reads a `Request` as a line of JSON,
and in the end writes the exit code. Any further byte, or the runner's death however sudden, ends the trainer: with
SIGTERM, and with SIGKILL after the grace period or once `KILL` arrives. Standard output may be a lock, which is held
for as long as the trainer lives. Run as a script, it starts the request's command. It imports little, to start fast.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import json
import os
import select
import sys
import time

if sys.platform == "linux":
    import resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

TERMINATE = b"t"
KILL = b"k"
CANNOT_RUN = 127
MARKED_LIMIT = 10
"""RLIMIT_LOCKS, which Linux has long ceased to enforce. Every descendant inherits it, in any session."""

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_RUNNER, _LOCK = 0, 1
_CAUGHT = (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class Request:
    def __init__(
        self, command: list[str], folder: str, environment: dict[str, str], log: str, grace: float, mark: int
    ) -> None:
        self.mark = mark
        """The value of `MARKED_LIMIT` by which the runner finds the trainer's processes if the keeper is killed."""
        self.command, self.folder, self.environment, self.log, self.grace = command, folder, environment, log, grace


def fork_trainer() -> Request:
    """Returns only in the trainer's process. This one becomes its keeper, in a session of its own."""
    try:
        os.setsid()
        os.write(_RUNNER, b"%d\n" % os.getpid())
        request = _receive()
        # Processes that leave the group, as torchrun's workers do, become our children once their parent is gone.
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        if sys.platform == "linux" and resource.getrlimit(MARKED_LIMIT)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(MARKED_LIMIT, (request.mark, resource.RLIM_INFINITY))
        output, writer = os.pipe()
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, _CAUGHT)
        trainer = os.fork()
    except OSError as error:
        _leave(f"{CANNOT_RUN} The trainer could not be started: {error}")
    if not trainer:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        nothing = os.open(os.devnull, os.O_RDONLY)
        for stream, source in enumerate((nothing, writer, writer)):
            os.dup2(source, stream)
        for descriptor in (nothing, writer, output):
            os.close(descriptor)
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        return request
    os.close(writer)
    try:
        _leave(str(_Keeper(request, trainer, output).run()))
    except OSError as error:
        _leave(f"1 The trainer was ended, as {request.log} cannot be written: {error.strerror}")


def _receive() -> Request:
    """The runner sends nothing more until it is answered, so no order to end is read along."""
    line = b""
    while not line.endswith(b"\n"):
        line += os.read(_RUNNER, 2**20) or os._exit(0)
    os.write(_RUNNER, b"\n")
    return Request(**json.loads(line))


def _leave(last_words: str) -> NoReturn:
    try:
        os.close(_LOCK)
        os.write(_RUNNER, os.fsencode(f"{last_words}\n"))
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # Where orphans cannot be adopted, this ends them.
        os._exit(0)


class _Keeper:
    def __init__(self, request: Request, trainer: int, output: int) -> None:
        self._grace, self._trainer, self._output = request.grace, trainer, output
        self._deadline: float | None = None
        self._exit_code: int | None = None
        self._has_children = True
        self._signalled: set[int] = set()
        self._log = os.open(request.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        # Signals to the process group are meant for the trainer.
        for number in _CAUGHT:
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _CAUGHT)
        self._watched = [_RUNNER, self._signals, self._output]

    def run(self) -> int:
        try:
            while not self._is_over():
                timeout = None if self._deadline is None else max(0.0, self._deadline - time.monotonic())
                for ready in select.select(self._watched, [], [], timeout)[0]:
                    self._read(ready)
                self._reap()
        finally:
            self._kill_all()
        while self._output in self._watched and select.select([self._output], [], [], 0)[0]:
            self._read(self._output)
        return 128 + signal.SIGKILL if self._exit_code is None else self._exit_code

    def _is_over(self) -> bool:
        if self._deadline is None:
            return self._exit_code is not None
        # A shell dies of SIGTERM at once, while the script under it may still be writing its checkpoint.
        return time.monotonic() >= self._deadline or not (self._has_children or self._output in self._watched)

    def _read(self, source: int) -> None:
        try:
            data = os.read(source, 2**16)
        except ConnectionResetError:
            data = b""
        if not data:
            self._watched.remove(source)
        if source == self._output:
            while data:
                data = data[os.write(self._log, data) :]
        elif source == _RUNNER and KILL in data:
            self._deadline = time.monotonic()
        elif source == _RUNNER and self._deadline is None:
            self._deadline = time.monotonic() + self._grace
            os.killpg(0, signal.SIGTERM)

    def _reap(self) -> None:
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._trainer:
                    code = os.waitstatus_to_exitcode(child[1])
                    self._exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            self._has_children = False
        if self._deadline is not None and self._has_children:
            for pid in {pid for pid in _children() if os.getpgid(pid) != os.getpgrp()} - self._signalled:
                self._signalled.add(pid)
                os.kill(pid, signal.SIGTERM)

    def _kill_all(self) -> None:
        while self._has_children and (children := _children()):
            for pid in children:
                os.kill(pid, signal.SIGKILL)
            for pid in children:
                os.waitpid(pid, 0)


def _run_command(request: Request) -> None:
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which a program would inherit.
            signal.signal(number, signal.SIG_DFL)
        os.chdir(request.folder)
        os.execvpe(request.command[0], request.command, request.environment)
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"cannot run {request.command[0]}: {getattr(error, 'strerror', error)}\n"))
    finally:
        os._exit(CANNOT_RUN)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def processes() -> list[int]:
    """Only Linux lists them. Elsewhere the process group has to do."""
    names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return [int(name) for name in names if name.isdigit()]


def _children() -> list[int]:
    return [pid for pid in processes() if _is_child(pid)]


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    _run_command(fork_trainer())
