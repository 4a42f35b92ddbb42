"""The error for a library that only an extra installs."""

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
        raise SweepError(f'{library} is not installed: run `pip install "sweepjob[{extra}]"`') from None
