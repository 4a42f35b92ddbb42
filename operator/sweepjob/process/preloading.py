"""Keeps the process that trials are forked from, and knows whether they can be."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
lazy import fcntl

from sweepjob import trainer_path
from sweepjob.trainer_path.sweepjob_keeper import Request
from sweepjob.trainer_path.sweepjob_preload.notebook import Declined, Loaded, Notebook, Settings, Unsafe, is_native

SWITCH = "SWEEP_PRELOAD"

_SERVER = trainer_path.FOLDER / "sweepjob_preload" / "__main__.py"
_PYTHON = re.compile(r"python[\d.]*t?")
_HARMLESS_OPTION = re.compile(r"-[uOBsbq]+|-[WX].*")
_MOST_NAMED = 8


class Preloader:
    """Serves the trials that have the same GPUs. It starts its server for the first of them."""

    def __init__(self, project: Path, scratch: Path, *, has_own_folders: bool) -> None:
        self._project, self._scratch, self._has_own_folders = project, scratch, has_own_folders
        self._server: subprocess.Popen[bytes] | None = None
        self._program: list[str] = []
        self._last_words = b""
        self._loaded: dict[str, None] = {}
        self._declined: dict[str, str] = {}
        self._given_up: set[int] = set()
        self._obstacle: str | None = None

    @property
    def is_preloading(self) -> bool:
        return self._server is not None and self._obstacle is None

    def describe(self) -> str | None:
        self._read_notebook()
        if self._obstacle:
            return f"Each trial imports its libraries afresh, as {self._obstacle}."
        loaded = f"Trials start with {', '.join(list(self._loaded)[:_MOST_NAMED])} imported." if self._loaded else ""
        declined = [f"Each imports {name} itself, as that {cause}." for name, cause in self._declined.items()]
        return " ".join([loaded, *declined[:3]]).strip() or None

    def fork(self, request: Request, varying: Collection[str], lock: int | None) -> socket.socket | None:
        """The connection to a keeper that is yet to answer, or None if the trial must start fresh."""
        self._read_notebook()
        if self._server is None and self._obstacle is None:
            self._obstacle = _obstacle(request, varying, self._project)
            if self._obstacle is None:
                self._start(request, varying)
        if self._obstacle or request.command[: len(self._program)] != self._program:
            return None
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):  # If the server is gone, the keeper's silence shows that.
            socket.send_fds(self._requests, [b"f"], [theirs.fileno(), *filter(None, [lock])])
        return ours

    def note_silence(self) -> None:
        """A keeper never answered."""
        words = self._last_words.decode(errors="replace").strip().rpartition("\n")[2][:200]
        self._obstacle = self._obstacle or f"the process that they are forked from has ended{words and ': '}{words}"

    def gave_up(self, session: int) -> bool:
        self._read_notebook()
        return session in self._given_up

    def close(self) -> None:
        if server := self._server:
            self._read_notebook()
            self._server = None
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()
            self._requests.close()
            self._file.close()

    def _start(self, request: Request, varying: Collection[str]) -> None:
        interpreter, target = _split(request.command)
        self._program = [*interpreter, *target]
        # What trials teach may hold secrets, so the file has no name.
        self._file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        self._notebook = Notebook(self._file.fileno())
        settings = Settings(self._file.fileno(), target, list(varying), self._has_own_folders)
        self._requests, theirs = socket.socketpair()
        with theirs:
            try:
                self._server = subprocess.Popen(
                    [*interpreter, _SERVER, json.dumps(settings)],
                    cwd=self._project,
                    env={name: value for name, value in request.environment.items() if name not in varying},
                    stdin=theirs.fileno(),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    bufsize=0,
                    pass_fds=[self._file.fileno()],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                self._obstacle = f"{interpreter[0]} could not be started: {error}"
                self._requests.close()
                self._file.close()
                return
        threading.Thread(target=self._listen, args=(self._server,), daemon=True).start()

    def _listen(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdout is not None
        with server.stdout:
            while piece := server.stdout.read(2**16):
                self._last_words = (self._last_words + piece)[-1000:]

    def _read_notebook(self) -> None:
        for entry in self._notebook.news() if self._server else ():
            match entry:
                case Loaded(package):
                    self._loaded[package] = None
                case Declined(package, cause):
                    self._declined[package] = cause
                case Unsafe(session, cause):
                    self._given_up.add(session)
                    self._obstacle = self._obstacle or cause


def _obstacle(request: Request, varying: Collection[str], project: Path) -> str | None:
    target = _split(request.command)[1]
    if request.environment.get(SWITCH) == "0":
        return f"${SWITCH} is 0"
    if sys.platform != "linux":
        return "forking is safe only on Linux"
    if not target or not (target[0] == "-m" or (target[0].endswith(".py") and (project / target[0]).is_file())):
        return "the command is not `python SCRIPT` or `python -m MODULE`"
    return next((f"${name} differs between trials" for name in varying if is_native(name)), None)


def _split(command: Sequence[str]) -> tuple[list[str], list[str]]:
    """Python with its options, and the script or `-m` with a module. The second is empty for any other command."""
    end = 1
    while end < len(command) and _HARMLESS_OPTION.fullmatch(command[end]):
        end += 2 if command[end] in ("-W", "-X") else 1
    length = 2 if list(command[end : end + 1]) == ["-m"] else 1
    is_python = _PYTHON.fullmatch(Path(command[0]).name) and end + length <= len(command)
    return list(command[:end]), list(command[end : end + length]) if is_python else []
