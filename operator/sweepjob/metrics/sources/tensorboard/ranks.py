"""Tells which event file is rank 0's, where every process of a distributed run writes one."""

import re
from collections.abc import Iterable
from pathlib import Path

from sweepjob.metrics.sources.tensorboard.owners import is_this_host, writer_of
from sweepjob.metrics.watching import modified

_RANK = re.compile(r"(?<![a-z])(?:rank|worker|gpu|process)[_=-]?(\d{1,5})(?!\d)", re.IGNORECASE)
_CREATED = re.compile(r"tfevents\.(\d{1,12})\.")
_SECONDS_TO_START = 60


def rank_order(path: Path, folder: Path) -> tuple[int, bool, int]:
    """A path may name its rank. Otherwise rank 0 is on this host, and launchers start it first."""
    host, pid = writer_of(path)
    # A host may be called gpu-3.
    named = _RANK.search(str(path.relative_to(folder)).replace(f".{host}", "", 1))
    return int(named[1]) if named else 0, not is_this_host(host), pid or 0


def is_later_rank(path: Path, files: Iterable[Path], folder: Path) -> bool:
    """Whether a process that comes before its own began a file at about the same time."""
    order, created = rank_order(path, folder), _created(path)
    peers = (other for other in files if abs(_created(other) - created) <= _SECONDS_TO_START)
    return any(rank_order(other, folder) < order for other in peers)


def ran_beside(path: Path, other: Path) -> bool:
    """Whether `other` was still being written when `path` was begun, as it would not be before a restart."""
    return _created(path) + 1 <= modified(other)


def _created(path: Path) -> int:
    created = _CREATED.search(path.name)
    return int(created[1]) if created else 0
