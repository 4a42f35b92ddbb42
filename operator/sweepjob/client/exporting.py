"""Writes a sweep out as it stands, with the clocks of its running trials stopped."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from sweepjob.api import names
from sweepjob.api.meta import Metadata
from sweepjob.api.ranking import Standing
from sweepjob.api.sweep import SweepJob, SweepPhase
from sweepjob.api.trial import SweepTrial
from sweepjob.client import export_file
from sweepjob.client.handle import SweepHandle
from sweepjob.client.local import LocalSweep
from sweepjob.engine.relocation import status_as_left, trial_as_left
from sweepjob.errors import SweepError
from sweepjob.local.store import Store
from sweepjob.manifest.admission import has_started
lazy from sweepjob.client.archiving import archives_of
lazy from sweepjob.client.cluster import ClusterSweep
lazy from sweepjob.client.shipping import shipped_code

_log = logging.getLogger(__name__)


def export_sweep(
    sweep: SweepHandle, to: str | Path | IO[bytes], *, files: Literal["best", "all"] | None = None
) -> None:
    """Writes the sweep, its trials and its shipped code as JSON. A file appears only once it is whole.

    `files` adds the files of all trials that have any, or only those of the best trial and of unfinished ones.
    """
    if files not in (None, "best", "all"):
        raise SweepError(f"files must be 'best' or 'all', not {files!r}")
    if isinstance(sweep, LocalSweep):
        # A handle would load all the trials of a run that was killed.
        store = Store(Path(sweep.location), sweep.name)
        job, left_at, trials, code = store.sweep(), store.saved_at(), store.trials(), None
    else:
        assert isinstance(sweep, ClusterSweep)
        job, left_at = sweep.sweep(), time.time()
        if job.metadata.is_arriving:
            raise SweepError(f"the sweep {sweep.name!r} is still being imported or restored: export it afterwards")
        trials, code = _unless_deleted(sweep, job), _code(sweep, job)
    if not has_started(job.status):
        raise SweepError(f"the sweep {sweep.name!r} has not started, so its manifest is all there is to move")
    standings: list[Standing] = []  # The files follow the records, by when this is whole.
    records = (_portable_trial(trial_as_left(job, trial, left_at)) for trial in _noted(trials, standings))
    archives = archives_of(sweep, job, standings, wants_all=files == "all") if files else None
    lines = export_file.lines(_portable(job, left_at), code, records, archives)
    if isinstance(to, str | Path):
        with _replacing(Path(to)) as file:
            file.writelines(lines)
    else:
        to.writelines(lines)
        to.flush()


def _noted(trials: Iterable[SweepTrial], standings: list[Standing]) -> Iterator[SweepTrial]:
    for trial in trials:
        standings.append(Standing.of(trial))
        yield trial


def _unless_deleted(sweep: SweepHandle, job: SweepJob) -> Iterator[SweepTrial]:
    yield from sweep.trials(job)
    if sweep.sweep().metadata.uid != job.metadata.uid:
        raise SweepError(f"the sweep {sweep.name!r} was deleted while it was being exported")


def _code(sweep: ClusterSweep, job: SweepJob) -> str | None:
    try:
        return shipped_code(sweep.connection, job)
    except SweepError as error:
        _log.warning("the export lacks the sweep's code, which `sweepjob import --code` can supply: %s", error)
        return None


def _portable(job: SweepJob, left_at: float) -> SweepJob:
    """Its uid is the one that its trials are named after."""
    metadata, status = job.metadata, status_as_left(job.status, left_at)
    if status.phase.finished and not status.has_ended(metadata.generation):  # A limit has just been raised.
        status = status.model_copy(update={"phase": SweepPhase.PENDING, "completion_time": None})
    portable = Metadata(
        name=metadata.name,
        namespace=metadata.namespace,
        uid=metadata.origin,
        labels=metadata.labels,
        annotations=names.users_annotations(metadata.annotations) or None,
    )
    return job.model_copy(update={"metadata": portable, "status": status})


def _portable_trial(trial: SweepTrial) -> SweepTrial:
    return trial.model_copy(update={"metadata": Metadata(name=trial.metadata.name)})


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # Such as a pipe.
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise SweepError(f"{path.parent} is not a folder")
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
