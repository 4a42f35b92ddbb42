"""Unpacks a tar stream that a trial's image made, and that cannot be trusted.

It does without `tarfile`'s filters, which Python has only from 3.11.4 on.
"""

import logging
import os
import shutil
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import IO

from sweepjob.errors import SweepError

_log = logging.getLogger(__name__)


def unpack(archive: IO[bytes], destination: Path) -> None:
    """Unpacks all of it or nothing. Whatever would reach outside `destination` is left out, with a warning."""
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination) as draft:
        try:
            with tarfile.open(fileobj=archive, mode="r|", bufsize=2**16) as tar:
                _extract(tar, Path(draft).resolve())
        except tarfile.TarError as error:
            archive.read()
            raise SweepError(f"the folder did not arrive whole ({error}): try again") from error
        archive.read()  # A stream whose sender failed raises at its very end.
        for path in Path(draft).iterdir():
            path.rename(destination / path.name)


def _extract(tar: tarfile.TarFile, root: Path) -> None:
    links: dict[Path, tarfile.TarInfo] = {}
    for member in tar:
        if (path := _within(root, member.name)) is None:
            _leave_out(member)
            continue
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[path] = member
        elif member.isfile() and (content := tar.extractfile(member)):
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(path.stat().st_mode | (member.mode & 0o100))
        elif member.islnk() and (original := _within(root, member.linkname)) and original.is_file():
            shutil.copy(original, path)
        elif not member.isdir():
            _leave_out(member)
    _link(root, links)


def _link(root: Path, links: dict[Path, tarfile.TarInfo]) -> None:
    """Links come last, when all folders exist, so nothing is ever written through one."""
    for path, member in links.items():
        # Written anew, the target's only `..` are at its start, and climb real folders.
        target = Path(os.path.normpath(path.parent / member.linkname))
        if target.is_relative_to(root) and not os.path.lexists(path):
            path.symlink_to(os.path.relpath(target, path.parent))
        else:
            _leave_out(member)


def _within(root: Path, name: str) -> Path | None:
    path = PurePosixPath(name)
    return None if path.is_absolute() or ".." in path.parts else root / path


def _leave_out(member: tarfile.TarInfo) -> None:
    _log.warning("left out %r, which is not a file within the folder", member.name)
