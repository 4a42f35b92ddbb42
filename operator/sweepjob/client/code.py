"""Packs a small folder of code for the trials to start in."""

import gzip
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sweepjob.errors import SweepError

MAX_ARCHIVE_BYTES = 1_000_000
"""A ConfigMap holds 1 MiB."""
MAX_FOLDER_BYTES = 32_000_000
_YEAR_2000 = 946_684_800
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=__pycache__")


def pack(folder: Path) -> bytes:
    """A gzipped tar of what git does not ignore. The same files give the same bytes."""
    if not folder.is_dir():
        raise SweepError(f"{folder} is not a folder")
    folder = folder.resolve()
    sizes = {path: path.lstat().st_size for path in sorted(set(_files(folder)))}
    if not sizes:
        raise SweepError(f"{folder} holds no file that git does not ignore")
    if sum(sizes.values()) > MAX_FOLDER_BYTES:
        raise _too_large(folder, sizes)
    parents = {folder / parent for path in sizes for parent in path.relative_to(folder).parents[:-1]}
    archive = io.BytesIO()
    with gzip.GzipFile(fileobj=archive, mode="wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
        for path in sorted({*parents, *sizes}):
            _add(tar, folder, path)
            if archive.tell() > MAX_ARCHIVE_BYTES:
                break
    if archive.tell() > MAX_ARCHIVE_BYTES:
        raise _too_large(folder, sizes)
    return archive.getvalue()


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
