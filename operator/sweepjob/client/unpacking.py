"""Unpacks a tar stream that a trial's image made, and that cannot be trusted."""

import logging
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from sweepjob.errors import SweepError

_log = logging.getLogger(__name__)


def unpack(archive: IO[bytes], destination: Path) -> None:
    """Unpacks all of it or nothing. Whatever would reach outside `destination` is left out, with a warning."""
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination) as draft:
        try:
            with tarfile.open(fileobj=archive, mode="r|", bufsize=2**16) as tar:
                tar.extractall(draft, filter=_if_harmless)
        except tarfile.TarError as error:
            archive.read()
            raise SweepError(f"the folder did not arrive whole ({error}): try again") from error
        archive.read()  # A stream whose sender failed raises at its very end.
        for path in Path(draft).iterdir():
            path.rename(destination / path.name)


def _if_harmless(member: tarfile.TarInfo, root: str) -> tarfile.TarInfo | None:
    with suppress(tarfile.FilterError):
        # A hard link's original may have been left out.
        if not member.islnk() or Path(root, member.linkname).exists():
            return tarfile.data_filter(member, root)
    _log.warning("left out %r, which is not a file within the folder", member.name)
    return None
