"""Ends a forked trial as Python would, but leaves the libraries whole. Taking PyTorch apart takes most of a second."""

import atexit
import ctypes
import gc
import io
import os
import sys
import threading
import weakref
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import NoReturn

from .origins import Origins

_NEEDED_BY_DESTRUCTORS = (ModuleType, FunctionType, type, str, int, float, os.PathLike)


def disown_finalizers() -> None:
    """In the server. What these clean up is shared by all trials, and PyTorch has thousands."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finalizer.atexit = False


def leave(exit_code: int, origins: Origins) -> NoReturn:
    try:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        _flush_files()
        for name, module in reversed(list(sys.modules.items())):
            namespace = vars(module) if type(module) is ModuleType else {}
            if name == "__main__" or origins.is_users_file(namespace.get("__file__") or "<none>"):
                _release(namespace)
        gc.collect()
        _flush_files()
        ctypes.CDLL(None).fflush(None)
    finally:
        os._exit(exit_code & 0xFF)


def _release(namespace: dict[str, object]) -> None:
    """So whatever the script has left open is closed."""
    for name in reversed(list(namespace)):
        if not (name.startswith("__") or issubclass(type(namespace.get(name)), _NEEDED_BY_DESTRUCTORS)):
            namespace.pop(name, None)


def _flush_files() -> None:
    """Also those that a library holds. The server's own objects are frozen, and not among these."""
    buffered = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    files = [each for each in gc.get_objects() if issubclass(type(each), buffered)]
    for file in (*files, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            file.flush()  # type: ignore[union-attr]
