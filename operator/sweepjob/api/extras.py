"""The error for a library that only an extra installs."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sweepjob.errors import SweepError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Goes around the imports that need it."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        # Another environment's pip would not find SweepJob installed, and would fetch whatever has that name.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"sweepjob[{extra}]"])
        raise SweepError(f"{library} is not installed: run `{command}`") from None
