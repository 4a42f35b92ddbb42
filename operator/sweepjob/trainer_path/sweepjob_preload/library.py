"""Loads what trials have taught into the server, as far as that is safe."""

import json
import os
import signal
import sys
from collections.abc import Mapping

from . import traces
from .chance import Chance
from .circumstances import FOLDER, LOGGING, circumstances, deeds_since
from .notebook import Declined, Lesson, Loaded, Notebook, Settings
from .origins import Origins
from .variables import assign, changes_since, changes_to

_LONGEST_IMPORT_SECONDS = 600


class Library:
    def __init__(self, settings: Settings, notebook: Notebook, origins: Origins, chance: Chance) -> None:
        self._settings, self._notebook, self._origins, self._chance = settings, notebook, origins, chance
        self._variables_at_last_import: Mapping[str, str | None] = {}
        self.tried: set[str] = set()
        self.declined: set[str] = set()
        """No other library may bring these modules along."""
        self.written: dict[str, str | None] = {}
        """The variables that libraries have set or removed."""
        self.expected: dict[str, Mapping[str, str | None]] = {}
        """For each package that the script imports, the variables that it had set before."""
        self.sought: set[str] = set()
        """The packages that were looked for, even in vain."""

    def find_spec(self, name: str, *_: object) -> None:
        self.sought.add(name.partition(".")[0])

    def learn(self, lesson: Lesson) -> bool:
        """False if there was an objection. It may return in another process, which is then the server."""
        if not lesson.names and (lesson.module in self.tried or lesson.module in sys.modules):
            return True
        self.tried.add(lesson.module)
        package = lesson.module.partition(".")[0]
        if package in self.declined:
            return False
        if lesson.is_direct:
            self._variables_at_last_import = self.expected.setdefault(package, lesson.variables)
        before = self.expected.get(package, self._variables_at_last_import)
        # A trial can check its variables only at a package's first import. Those set later must not matter.
        late = [name for name, value in lesson.variables.items() if before.get(name, "") != value]
        dependencies = self._load_or_hand_over(lesson._replace(variables=before), late)
        for dependency in dependencies or ():
            if dependency not in (package, *sys.modules, *self.declined):
                self._load_or_hand_over(lesson._replace(module=dependency, variables=before, names=[]), late)
        if lesson.is_direct and package in sys.modules:
            self._notebook.write(Loaded(package))
        return dependencies is None

    def _load_or_hand_over(self, lesson: Lesson, late: list[str]) -> list[str] | None:
        """An import cannot be undone, so a copy of this process stands by, and takes over if there is an objection.

        In that case it gives the libraries that came with the module, which may be safe by themselves.
        """
        reader, writer = os.pipe()
        if standby := os.fork():
            os.close(reader)
            objections, packages = self._try(lesson, late)
            if objections:
                os.write(writer, json.dumps([objections[0], packages]).encode() + b"\n")
                os._exit(0)
            os.kill(standby, signal.SIGKILL)
            os.waitpid(standby, 0)
            os.close(writer)
            return None
        os.close(writer)
        with open(reader, "rb") as pipe:  # noqa: PTH123
            objection, packages = json.loads(pipe.readline() or '["crashes or hangs", []]')
        self._notebook.write(Declined(lesson.module, objection))
        return list(packages)

    def _try(self, lesson: Lesson, late: list[str]) -> tuple[list[str], list[str]]:
        plain, known, setting = dict(os.environ), set(sys.modules), circumstances()
        generators = self._chance.states(counts_draws=lesson.is_seeded)
        assign(lesson.variables)
        given = dict(os.environ)
        sys.meta_path.insert(0, self)
        signal.alarm(_LONGEST_IMPORT_SECONDS)
        folder_varies = self._settings.has_own_folders or FOLDER in lesson.deeds
        with traces.watching([*self._settings.varying, *late], folder_varies=folder_varies) as objections:
            objections += _import(lesson)
        signal.alarm(0)
        sys.meta_path.remove(self)
        written = changes_since(given)
        self.written |= written
        assign(changes_to(plain) | written)

        now = self._chance.states(counts_draws=lesson.is_seeded)
        if self._chance.is_seeded() or any(now[name] != state for name, state in generators.items()):
            objections.append("draws or seeds random numbers")
        # A script that sets up logging itself must be the first to, unless it has imported the library before.
        objections += [deed for deed in deeds_since(setting) if not (deed == LOGGING and lesson.is_direct)]
        packages = [name for name in sys.modules if name not in known and "." not in name]
        objections += [f"imports your own {name}" for name in packages if self._origins.is_users(name)]
        objections += [f"imports {name}" for name in packages if name in self.declined]
        return objections, list(filter(self._origins.is_library, packages))


def _import(lesson: Lesson) -> list[str]:
    try:
        module = __import__(lesson.module, fromlist=lesson.names)
        for name in lesson.names:
            getattr(module, name)  # Some packages load their parts only then.
    except BaseException as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == lesson.module):
            return [f"raises {type(error).__name__}"]
    return []
