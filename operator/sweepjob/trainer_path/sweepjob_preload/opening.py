"""Reads the imports with which a script begins. Nothing runs before them, so they need no trial to teach them."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .notebook import Lesson
from .origins import Origins


def opening_lessons(target: list[str], origins: Origins) -> Iterator[Lesson]:
    if target[0] == "-m":
        return
    with suppress(OSError, SyntaxError, ValueError):
        script = ast.parse(Path(target[0]).read_bytes())
        for module, names in _leading_imports(script):
            package = module.partition(".")[0]
            if origins.is_library(package):
                yield Lesson(module, True, {}, names=names)
            elif package not in (*sys.stdlib_module_names, "sweepjob"):
                break
        # PyTorch's first optimizer imports this, which takes as long as PyTorch itself.
        if "torch" in sys.modules and any(getattr(node, "attr", None) == "optim" for node in ast.walk(script)):
            yield Lesson("torch._dynamo", False, {})


def _leading_imports(script: ast.Module) -> Iterator[tuple[str, list[str]]]:
    for statement in script.body[ast.get_docstring(script) is not None :]:
        if getattr(statement, "is_lazy", False):
            return
        if isinstance(statement, ast.Import):
            yield from ((alias.name, []) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module, [alias.name for alias in statement.names if alias.name != "*"]
        else:
            return
