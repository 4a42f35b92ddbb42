"""The folders that hold local sweeps, so that a sweep can be found by its name from anywhere."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from sweepjob.local.store import FOLDER


def remember(project: Path) -> None:
    (project / FOLDER / ".gitignore").write_text("*\n")
    # Without a writable home, sweeps are still found from within their project.
    with suppress(OSError):
        _links().mkdir(parents=True, exist_ok=True)
        for link in _links().iterdir():
            if not link.exists():
                link.unlink()
        (_links() / hashlib.sha256(os.fsencode(project)).hexdigest()[:16]).symlink_to(project)


def by_distance() -> list[list[Path]]:
    """The current folder, then each one above it, then the known projects below it, then all other known ones."""
    here = Path.cwd()
    around = [here, *here.parents]
    known = sorted({link.resolve() for link in _links().glob("*")} - set(around))
    below = [project for project in known if project.is_relative_to(here)]
    return [*([folder] for folder in around), below, [project for project in known if project not in below]]


def _links() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "sweepjob", "projects")
