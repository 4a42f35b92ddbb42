"""Packs a small folder of code for the trials to start in."""

import gzip
import io
import logging
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sweepjob.client.credentials import credentials_within, is_named_as_credentials, is_template
from sweepjob.errors import SweepError

_log = logging.getLogger(__name__)

MAX_ARCHIVE_BYTES = 1_000_000
"""A ConfigMap holds 1 MiB."""
MAX_FOLDER_BYTES = 32_000_000
_YEAR_2000 = 946_684_800
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=__pycache__")


def pack(folder: Path) -> bytes:
    """A gzipped tar of what git does not ignore, less credentials. The same files give the same bytes."""
    if not folder.is_dir():
        raise SweepError(f"{folder} is not a folder")
    folder = folder.resolve()
    sizes = {path: path.lstat().st_size for path in sorted(set(_files(folder)))}
    if sum(sizes.values()) > MAX_FOLDER_BYTES:
        raise _too_large(folder, sizes)
    for path, why in _credentials(folder, list(sizes)).items():
        name = str(path.relative_to(folder))
        _log.warning("%r is left out of the code, as %s. Give trials their credentials in a Secret", name, why)
        del sizes[path]
    if not sizes:
        raise SweepError(f"{folder} holds no file to ship, apart from credentials and what git ignores")
    parents = {folder / parent for path in sizes for parent in path.relative_to(folder).parents[:-1]}
    archive = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=archive, mode="wb", compresslevel=9, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for path in sorted({*parents, *sizes}):
            _add(tar, folder, path)
            if archive.tell() > MAX_ARCHIVE_BYTES:
                break
    if archive.tell() > MAX_ARCHIVE_BYTES:
        raise _too_large(folder, sizes)
    return archive.getvalue()


def _credentials(folder: Path, paths: list[Path]) -> dict[Path, str]:
    """The files that must stay behind, each with the reason."""
    named = {path for path in paths if is_named_as_credentials(path.relative_to(folder))}
    linked = {Path(os.path.realpath(path)): path for path in named}
    found = {}
    for path in paths:
        if path in named:
            found[path] = "its name is that of a credentials file"
        elif path in linked and not is_template(path):
            found[path] = f"{linked[path].name!r} links to it"
        elif not path.is_symlink() and (what := credentials_within(path, path.read_bytes())):
            found[path] = f"it holds {what}"
    return found


def _files(folder: Path) -> Iterator[Path]:
    for name in _listed_by_git(folder):
        path = folder / name
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():  # A submodule, or a repository within the repository.
            yield from _files(path)


def _listed_by_git(folder: Path) -> list[str]:
    if any((above / ".git").exists() for above in (folder, *folder.parents)):
        return _git(folder, *_LIST)
    # Outside a repository, an empty one still makes git read the folder's .gitignore files.
    with tempfile.TemporaryDirectory() as repository:
        _git(folder, "init", "--quiet", "--bare", repository)
        return _git(folder, f"--git-dir={repository}", "--work-tree=.", *_LIST)


def _git(folder: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    except FileNotFoundError:
        raise SweepError("--code needs git, to tell which files to leave out: install it") from None
    except subprocess.CalledProcessError as error:
        raise SweepError(f"git cannot list {folder}: {' '.join(os.fsdecode(error.stderr).split())}") from None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def _add(tar: tarfile.TarFile, folder: Path, path: Path) -> None:
    """The trainer may run as any user, so everyone may read and write everything."""
    entry, content = tarfile.TarInfo(path.relative_to(folder).as_posix()), b""
    entry.mode = 0o777
    # Zip files, which wheels and checkpoints are made of, cannot hold a time before 1980.
    entry.mtime = _YEAR_2000
    if path.is_symlink():
        if not (target := Path(os.path.realpath(path))).is_relative_to(folder):
            raise SweepError(f"{path} links to {target}, outside the folder: copy it in, or add it to .gitignore")
        entry.type, entry.linkname = tarfile.SYMTYPE, os.path.relpath(target, path.parent)
    elif path.is_dir():
        entry.type = tarfile.DIRTYPE
    else:
        content = path.read_bytes()
        entry.size, entry.mode = len(content), 0o777 if path.stat().st_mode & 0o100 else 0o666
    tar.addfile(entry, io.BytesIO(content))


def _too_large(folder: Path, sizes: dict[Path, int]) -> SweepError:
    biggest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:5]
    listed = ", ".join(f"{path.relative_to(folder)} ({sizes[path] / 1000:,.0f} kB)" for path in biggest)
    return SweepError(
        f"{folder} is too large for --code, which takes {MAX_ARCHIVE_BYTES // 10**6} MB compressed and "
        f"{MAX_FOLDER_BYTES // 10**6} MB in all. The biggest of its {len(sizes):,} files are {listed}: "
        "add what trials do not need to .gitignore, or build an image"
    )
