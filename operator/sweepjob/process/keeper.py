"""Stands in for a container: runs one trainer, copies its output to a log, and lets nothing of it live on.

Run as `python -I -S keeper.py LOG GRACE_SECONDS COMMAND...` in a session of its own. Standard input comes from the
runner. Any byte there, or the runner's death however sudden, ends the trainer: with SIGTERM, and with SIGKILL after
the grace period or once `KILL` arrives. Standard output is a lock, which is held for as long as the keeper lives.
The exit code is the trainer's. It imports little, so that it starts fast.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import os
import select
import sys
import time

TERMINATE = b"t"
KILL = b"k"

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_RUNNER = 0


class _Keeper:
    def __init__(self, log: str, grace: float, command: list[str]) -> None:
        self._grace = grace
        self._deadline: float | None = None
        self._exit_code: int | None = None
        self._has_children = True
        self._signalled: set[int] = set()
        self._log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        # Signals to the process group are meant for the trainer. Handlers, unlike SIG_IGN, do not pass on to it.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, lambda *_: None)
        # Processes that leave the group, as torchrun's workers do, become our children once their parent is gone.
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._output, writer = os.pipe()
        self._trainer = os.fork() or _become(command, writer)
        os.close(writer)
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
        if _RUNNER not in self._watched:
            os.killpg(0, signal.SIGKILL)  # Where orphans cannot be adopted, the runner would have done this.
        return 128 + signal.SIGKILL if self._exit_code is None else self._exit_code

    def _is_over(self) -> bool:
        if self._deadline is None:
            return self._exit_code is not None
        # A shell dies of SIGTERM at once, while the script under it may still be writing its checkpoint.
        return time.monotonic() >= self._deadline or not (self._has_children or self._output in self._watched)

    def _read(self, source: int) -> None:
        data = os.read(source, 2**16)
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


def _become(command: list[str], output: int) -> int:
    """Turns the forked process into the trainer."""
    try:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which a program would inherit.
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        os.write(output, os.fsencode(f"cannot run {command[0]}: {error.strerror}\n"))
    finally:
        os._exit(127)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _children() -> list[int]:
    """Only Linux lists its processes. Elsewhere the process group has to do."""
    names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return [pid for pid in map(int, filter(str.isdigit, names)) if _is_child(pid)]


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    try:
        os._exit(_Keeper(sys.argv[1], float(sys.argv[2]), sys.argv[3:]).run())
    except OSError as failure:
        sys.exit(f"error: the trial that logs to {sys.argv[1]} was ended: {failure.strerror}")
