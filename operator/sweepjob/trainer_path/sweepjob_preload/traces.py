"""Watches an import for whatever would make a forked trial differ from a fresh one."""

import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_HARMLESS_FILES = ("/dev/null", "/dev/urandom", "/dev/random")
_HARMLESS = (
    ("torch._dynamo.config", "getcwd"),  # For debugging dumps.
    ("rich", "getcwd"),  # For tracebacks.
    ("transformers.utils.auto_docstring", "getcwd"),  # For work on its own source.
    ("ultralytics.utils", "PWD"),  # To recognise Kaggle.
    ("torch.distributed.nn.jit.instantiator", "mkdtemp"),  # For remote modules.
)
_GO_BETWEENS = (__name__, "os", "posixpath", "pathlib", "pathlib._local", "collections.abc")
_THREADS_THAT_HANDLE_FORKS = ("jemalloc_bg_thd",)


@contextmanager
def watching(varying: Collection[str], *, folder_varies: bool) -> Iterator[list[str]]:
    """Gives the objections to what is imported meanwhile, which are complete on leaving."""
    objections: list[str] = []
    files = _open_files()
    plain = plain_environment, plain_getcwd, plain_mkdtemp = type(os.environ), os.getcwd, tempfile.mkdtemp

    class Environment(plain_environment):  # type: ignore[valid-type,misc]
        def __getitem__(self, name: str) -> Any:
            if (name in varying or str(name).startswith("SWEEP_")) and (_asker(), name) not in _HARMLESS:
                objections.append(f"reads ${name}")
            variables_read.add(name)
            return super().__getitem__(name)

    def getcwd() -> str:
        # The standard library also asks for its own ends, as when `inspect` makes a file's name absolute.
        asker = _asker()
        is_harmless = asker.partition(".")[0] in sys.stdlib_module_names or (asker, "getcwd") in _HARMLESS
        if folder_varies and not is_harmless:
            objections.append("reads the working folder")
        return plain_getcwd()

    def mkdtemp(*arguments: Any, **options: Any) -> Any:
        if (_asker("tempfile"), "mkdtemp") not in _HARMLESS:
            objections.append("makes a temporary folder")
        return plain_mkdtemp(*arguments, **options)

    os.environ.__class__, os.getcwd, tempfile.mkdtemp = Environment, getcwd, mkdtemp
    ARGUMENTS.on_read = lambda: objections.append("reads the command's arguments")
    try:
        yield objections
    finally:
        os.environ.__class__, os.getcwd, tempfile.mkdtemp = plain
        ARGUMENTS.on_read = lambda: None
    objections += [
        "starts CUDA" if target.startswith("/dev/nvidia") else f"keeps {target} open"
        for target in _open_files() - files
    ]
    if _has_lasting_threads():
        objections.append("starts a thread")


variables_read: set[str] = set()
"""By all imports so far."""


class _Arguments(list[str]):
    """Stands in for `sys.argv`. Its first word is the same for all trials."""

    on_read: Callable[[], None] = staticmethod(lambda: None)

    def __getitem__(self, index: Any) -> Any:
        if index != 0:
            self.on_read()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self.on_read()
        return super().__iter__()

    def __contains__(self, word: object) -> bool:
        self.on_read()
        return super().__contains__(word)

    def __len__(self) -> int:
        self.on_read()
        return super().__len__()

    def __bool__(self) -> bool:
        return True


ARGUMENTS = _Arguments()


def _asker(*go_betweens: str) -> str:
    """The module that is reading something."""
    frame: Any = sys._getframe()
    while frame.f_globals.get("__name__") in (*_GO_BETWEENS, *go_betweens):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


def _open_files() -> set[str]:
    """All trials would share one position in each, or one connection."""
    targets = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            targets.add(str(descriptor.readlink()))
    return {target for target in targets if target not in _HARMLESS_FILES and not target.startswith("/proc/")}


def _has_lasting_threads() -> bool:
    """A fork takes no thread along. OpenBLAS knows that, and ends its own before each."""
    if _count_threads() == 1:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.waitpid(os.fork() or os._exit(0), 0)
    return _count_threads() > 1


def _count_threads() -> int:
    names = []
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            names.append((thread / "comm").read_text().strip())
    return sum(name not in _THREADS_THAT_HANDLE_FORKS for name in names)
