"""Runs a script in a forked process as `python` itself would have."""

import builtins
import os
import runpy
import signal
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from . import traces


def enter(folder: str, command: list[str], target: list[str]) -> None:
    """Sets up all that the interpreter takes from its command and its working folder."""
    os.chdir(folder)
    if multiprocessing := sys.modules.get("multiprocessing.process"):
        multiprocessing.ORIGINAL_DIR = folder  # type: ignore[attr-defined]
    arguments = [target[0], *command[command.index(target[0]) + len(target) :]]
    traces.ARGUMENTS[:] = sys.argv = arguments
    sys.orig_argv = command
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, str(Path.cwd() if target[0] == "-m" else Path(target[0]).resolve().parent))


def run(target: list[str]) -> int:
    """Gives the exit code."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        if target[0] == "-m":
            runpy._run_module_as_main(target[1])  # type: ignore[attr-defined]
        else:
            path = os.path.join(Path.cwd(), target[0])  # noqa: PTH118 - `python` does not tidy the path
            loader = SourceFileLoader("__main__", path)
            vars(main).update(__file__=path, __cached__=None, __loader__=loader)
            exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        # The traceback starts in the script, and not here.
        traceback = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
    return 0
