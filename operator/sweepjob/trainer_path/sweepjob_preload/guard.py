"""Checks that a trial would have imported the libraries as the server did."""

import builtins
import os
import signal
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import Any

from . import traces
from .circumstances import circumstances, deeds_since
from .library import Library
from .notebook import Notebook, Unsafe, is_native
from .variables import changes_since


class Guard:
    """Stands in for `__import__` until the script has asked for each of its libraries, which is usually soon."""

    def __init__(self, library: Library, notebook: Notebook) -> None:
        self._notebook, self._awaited = notebook, dict(library.expected)
        self._environment, self._server_path = dict(os.environ), list(sys.path)
        self._taken = library.sought | sys.modules.keys() - {"__main__"}
        self._checked_folders = set(sys.path)
        self._import = builtins.__import__

    def begin(self) -> None:
        self._circumstances, self._trainer = circumstances(), os.getpid()
        self._check_path()
        if self._awaited:
            builtins.__import__ = self._checked_import

    def _checked_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if not level and package in self._awaited:
            self._check_variables(package)
            self._check_path()
            for deed in deeds_since(self._circumstances):
                self._give_up(f"only in some trials the script {deed} before it imports {package}")
            if not self._awaited and builtins.__import__ == self._checked_import:
                builtins.__import__ = self._import
        return self._import(name, globals, locals, fromlist, level)

    def _check_variables(self, package: str) -> None:
        expected = self._awaited.pop(package, {})
        for name in {**expected, **changes_since(self._environment)}:
            # Python itself has read its own by then.
            matters = (is_native(name) and not name.startswith("PYTHON")) or name in traces.variables_read
            if matters and os.environ.get(name) != expected.get(name, self._environment.get(name)):
                self._give_up(f"the script sets ${name} differently for each trial before it imports {package}")

    def _check_path(self) -> None:
        """Folders behind the libraries cannot hide one."""
        last = max((sys.path.index(folder) for folder in self._server_path if folder in sys.path), default=0)
        for folder in set(map(str, sys.path[:last])) - self._checked_folders:
            self._checked_folders.add(folder)
            with suppress(OSError):
                for name in self._taken & {entry.partition(".")[0] for entry in os.listdir(folder or ".")}:  # noqa: PTH208
                    if (spec := PathFinder.find_spec(name, [folder])) and spec.has_location:
                        self._give_up(f"your own module {name} has the name of another that is needed")

    def _give_up(self, cause: str) -> None:
        self._notebook.write(Unsafe(os.getsid(0), cause))
        os.kill(self._trainer, signal.SIGKILL)  # This may be one of its children.
        os._exit(os.EX_TEMPFAIL)
