"""The errors that users see."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

Problem = tuple[str, str]
MAX_PROBLEMS = 20
"""How many one error lists."""


class ManifestError(ValueError):
    """Each problem is a field's path, such as `spec.limits.timeout`, and what to do about it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{path}: {advice}" if path else advice for path, advice in self.problems)


class SweepError(Exception):
    """A sweep could not be run, read or steered. The message is one line that names the cause and the fix."""


class NotFoundError(SweepError):
    """There is no such sweep or trial."""


class UnreachableError(SweepError):
    """The cluster did not answer, which may pass."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Goes around the imports of a library that only this extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        # Another environment's pip would not find SweepJob installed, and would fetch whatever has that name.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"sweepjob[{extra}]"])
        raise SweepError(f"{library} is not installed: run `{command}`") from None
