"""What `import sweepjob` gives a trial whose environment lacks the full package: `log` alone."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from typing import NoReturn

from sweepjob_log import log as log


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"module 'sweepjob' has no attribute {name!r}: a trial is given only sweepjob.log")


def _find_hidden() -> ModuleSpec | None:
    """PYTHONPATH comes before site-packages, so this package hides one that is installed there."""
    folder = os.path.dirname(__path__[0])  # noqa: PTH120 - pathlib is slow to import
    paths = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
    later = paths[paths.index(folder) + 1 :] if folder in paths else []
    spec = PathFinder.find_spec(__name__, later)
    return spec if spec and spec.origin else None  # Any folder of this name is a package without an origin.


if (_hidden := _find_hidden()) and _hidden.loader:
    sys.modules[__name__] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
