"""What the vault needs of a folder or a bucket. Every call blocks, and raises OSError if the place fails."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from sweepjob.files.parcel import Entry, Parcel, Stored

OWN_FOLDER = ".sweepjob"
NOTHING_STORED = 3
"""The exit code of `pack` for a trial that has no files."""
TRIAL_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,199}")


class NotHeldError(Exception):
    """A parcel counts on a file that the trial's earlier save does not have."""


class Place(Protocol):
    def recover(self) -> None:
        """Checks that it can be written, and clears away what a killed vault left."""

    def sizes(self) -> dict[str, int]:
        """The bytes of each trial whose files are here."""

    def shortfall(self, entries: Sequence[Entry], promised_bytes: int) -> int:
        """How many bytes are lacking to store these, as far as that is known beforehand."""

    def store(self, trial: str, parcel: Parcel, *, is_last: bool) -> None:
        """Replaces the trial's files whole and for good, or not at all."""

    def reading(self, trial: str) -> AbstractContextManager[Stored | None]:
        """One save, never a mix of two. Another process may be serving the place meanwhile."""

    def drop(self, trial: str) -> None: ...

    def tidy(self, trial: str) -> None:
        """What is left to do after `store` or `drop`, for which no GPU should wait."""


def check_held(entry: Entry, held: Entry | None) -> None:
    # Some file systems keep times to two seconds only.
    if not (held and held.is_file and held.size == entry.size and abs(held.mtime_ns - entry.mtime_ns) <= 2 * 10**9):
        raise NotHeldError(entry.name)
