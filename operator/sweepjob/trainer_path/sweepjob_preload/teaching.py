"""Has a trial note the libraries that it imports, for the server to load."""

import ast
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import FrameType

from .chance import Chance
from .circumstances import circumstances, deeds_since
from .library import Library
from .notebook import Declined, Lesson, Notebook
from .origins import Origins
from .variables import changes_since


class Teacher:
    """Goes first in `sys.meta_path`, and finds nothing."""

    def __init__(self, notebook: Notebook, origins: Origins, library: Library, chance: Chance) -> None:
        self._notebook, self._origins, self._chance = notebook, origins, chance
        self._known, self._circumstances = library.tried | library.declined, circumstances()
        self._environment, self._process = dict(os.environ), os.getpid()

    def find_spec(self, name: str, *_: object) -> None:
        if os.getpid() == self._process and name not in self._known:
            with suppress(Exception):  # No trial fails for the sake of the next one.
                self._consider(name)

    def _consider(self, name: str) -> None:
        frames = []
        for frame in _stack():
            is_loading = frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
            if is_loading and self._origins.is_library_file(frame.f_code.co_filename):
                return  # It comes with the module that is being loaded.
            frames.append(frame)
        is_import = any(frame.f_code.co_name == "_find_and_load_unlocked" for frame in frames[:5])
        if not (is_import and self._origins.is_library(name.partition(".")[0])):
            return
        importer = next(frame for frame in frames if "importlib" not in frame.f_code.co_filename)
        is_direct = self._origins.is_users_file(importer.f_code.co_filename)
        deeds, variables = deeds_since(self._circumstances), changes_since(self._environment)
        if is_direct and deeds:
            self._notebook.write(Declined(name, f"comes after the script {deeds[0]}"))
        elif is_direct and self._may_depend_on_parameters(frames[: frames.index(importer)], frames):
            self._notebook.write(Declined(name, "depends on a condition"))
        else:
            self._notebook.write(Lesson(name, is_direct, variables, deeds, self._chance.seedings > 0))

    def _may_depend_on_parameters(self, machinery: list[FrameType], frames: list[FrameType]) -> bool:
        """A library can change others by being imported, so a trial that would not import it must not have it."""
        if any(frame.f_code.co_name == "import_module" for frame in machinery):
            return True
        own = [frame for frame in frames if self._origins.is_users_file(frame.f_code.co_filename)]
        if any(frame.f_lineno in _conditional_lines(frame.f_code.co_filename) for frame in own):
            return True
        # A function that is not called by its name may have been picked from a table.
        return any(
            callee.f_code.co_name not in ("<module>", "__init__")
            and f"{callee.f_code.co_name}(" not in linecache.getline(caller.f_code.co_filename, caller.f_lineno)
            for callee, caller in pairwise(own)
        )


def _stack() -> Iterator[FrameType]:
    """Without this package's own frames."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__package__") != __package__:
            yield frame
        frame = frame.f_back


@cache
def _conditional_lines(path: str) -> set[int]:
    branches = (node for node in ast.walk(ast.parse(Path(path).read_bytes())) if isinstance(node, ast.If | ast.Match))
    return {
        line
        for node in branches
        if not (isinstance(node, ast.If) and "__name__" in ast.unparse(node.test))
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
