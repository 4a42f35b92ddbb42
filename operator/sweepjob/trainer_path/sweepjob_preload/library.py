"""Loads what trials have taught into the server, as far as that is safe."""

import importlib
import json
import os
import signal
import sys
from collections.abc import Mapping

from . import traces
from .notebook import Declined, Lesson, Loaded, Notebook, Settings
from .origins import Origins

_LONGEST_IMPORT_SECONDS = 600


class Library:
    def __init__(self, settings: Settings, notebook: Notebook, origins: Origins) -> None:
        self._settings, self._notebook, self._origins = settings, notebook, origins
        self._tried: set[str] = set()
        self._variables_at_last_import: Mapping[str, str | None] = {}
        self.written: dict[str, str | None] = {}
        """The variables that libraries have set or removed."""
        self.expected: dict[str, Mapping[str, str | None]] = {}
        """For each package that the script imports, the variables that it had set before."""
        self.sought: set[str] = set()
        """The packages that were looked for, even in vain."""

    def find_spec(self, name: str, *_: object) -> None:
        self.sought.add(name.partition(".")[0])

    def learn(self, lesson: Lesson) -> None:
        if lesson.module in self._tried or lesson.module in sys.modules:
            return
        self._tried.add(lesson.module)
        package, before = lesson.module.partition(".")[0], self._variables_at_last_import
        if lesson.is_direct:
            self.expected.setdefault(package, lesson.variables)
            self._variables_at_last_import = before = lesson.variables
        # No trial can check what it sets only later, as it cannot tell when a library would have imported this.
        late = [name for name, value in lesson.variables.items() if before.get(name, "") != value]
        dependencies = self._load(lesson.module, before, late)
        for dependency in dependencies:
            if dependency not in (package, *sys.modules):
                self._load(dependency, before, late)
        if lesson.is_direct and package in sys.modules:
            self._notebook.write(Loaded(package))

    def _load(self, module: str, variables: Mapping[str, str | None], late: list[str]) -> list[str]:
        """An import cannot be undone, so a copy of this process stands by, and takes over if there is an objection.

        In that case it gives the libraries that came with the module, which may be safe by themselves.
        """
        reader, writer = os.pipe()
        if standby := os.fork():
            os.close(reader)
            objections, packages = self._try(module, variables, late)
            if objections:
                os.write(writer, json.dumps([objections[0], packages]).encode() + b"\n")
                os._exit(0)
            os.kill(standby, signal.SIGKILL)
            os.waitpid(standby, 0)
            os.close(writer)
            return []
        os.close(writer)
        with open(reader, "rb") as pipe:  # noqa: PTH123
            objection, packages = json.loads(pipe.readline() or '["crashes or hangs", []]')
        self._notebook.write(Declined(module, objection))
        return list(packages)

    def _try(self, module: str, variables: Mapping[str, str | None], late: list[str]) -> tuple[list[str], list[str]]:
        plain, known = dict(os.environ), set(sys.modules)
        assign(variables)
        given = dict(os.environ)
        sys.meta_path.insert(0, self)
        signal.alarm(_LONGEST_IMPORT_SECONDS)
        with traces.watching([*self._settings.varying, *late], has_own_folders=self._settings.has_own_folders) as found:
            try:
                importlib.import_module(module)
            except BaseException as error:
                if not (isinstance(error, ModuleNotFoundError) and error.name == module):
                    found.append(f"raises {type(error).__name__}")
        signal.alarm(0)
        sys.meta_path.remove(self)
        written = changes_since(given)
        self.written |= written
        assign(changes_to(plain) | written)
        packages = [name for name in sys.modules if name not in known and "." not in name]
        found += [f"imports your own {name}" for name in packages if self._origins.is_users(name)]
        return found, list(filter(self._origins.is_library, packages))


def changes_since(earlier: Mapping[str, str]) -> dict[str, str | None]:
    return _difference(earlier, dict(os.environ))


def changes_to(wanted: Mapping[str, str]) -> dict[str, str | None]:
    return _difference(dict(os.environ), wanted)


def _difference(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str | None]:
    return {name: new.get(name) for name in {**old, **new} if old.get(name) != new.get(name)}


def assign(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
