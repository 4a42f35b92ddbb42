"""Packs trials' files for an export, one trial's at a time in the temporary folder."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sweepjob.api.outputs import Outputs
from sweepjob.api.ranking import Standing, best_first, rank
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client.download import folder_of
from sweepjob.client.export_file import Files
from sweepjob.client.handle import SweepHandle
from sweepjob.client.local import LocalSweep
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.files import tree
from sweepjob.files.parcel import PIECE_BYTES, Stored
from sweepjob.local.files import TrialFiles, content_of
from sweepjob.local.store import Store
from sweepjob.vault.packing import pack
lazy from sweepjob.client import vault
lazy from sweepjob.client.cluster import ClusterSweep

_log = logging.getLogger(__name__)


def archives_of(sweep: SweepHandle, job: SweepJob, trials: Sequence[Standing], *, wants_all: bool) -> Iterator[Files]:
    """Unless it `wants_all`, those of the best trial and of unfinished ones."""
    # The import of a sweep that was running names its best anew, from the records.
    keys = best_first(job), lambda each: rank(job.spec.objective, *each)
    leaders = [min(trials, key=key, default=None) for key in keys]
    wanted = [each.number for each in trials if wants_all or each in leaders or not each.phase.finished]
    files = None
    for files in _local(sweep, wanted) if isinstance(sweep, LocalSweep) else _fetched(sweep, job, wanted):
        yield files
    if files is None:
        _log.warning("the export holds no files, as %s", "no trial has any" if wants_all else "the best trial has none")


def _local(sweep: LocalSweep, indices: Iterable[int]) -> Iterator[Files]:
    def packed(files: TrialFiles) -> Iterator[bytes]:
        with files.unmoved():
            yield from _packed(files.content())

    store = Store(Path(sweep.location), sweep.name)
    for index in indices:
        if not (files := TrialFiles(store, index)).is_empty:
            yield Files(index, files.origins(), packed(files))


def _fetched(sweep: SweepHandle, job: SweepJob, indices: Iterable[int]) -> Iterator[Files]:
    assert isinstance(sweep, ClusterSweep)
    kept = job.status.outputs.trials if job.status.outputs else None
    paths = (job.spec.trial.outputs or Outputs()).kept_paths
    with _downloading(sweep, job) as download:
        for index in indices if kept is None else sorted(set(indices).intersection(kept)):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                if (trial := sweep.trial(index)).status.outputs:
                    download(trial, folder)
                if any(folder.iterdir()):
                    origins = {path: path for path in paths if (folder / path).exists()}
                    yield Files(index, origins, _packed(content_of(folder)))


@contextmanager
def _downloading(sweep: ClusterSweep, job: SweepJob) -> Iterator[Callable[[SweepTrial, Path], object]]:
    def from_claim(trial: SweepTrial, folder: Path) -> None:
        with suppress(NotFoundError):
            sweep.download(folder, trial.spec.index)

    if job.spec.trial.claim_name:
        yield from_claim
        return
    with vault.reached(sweep.connection, job) as stored:  # One pod then serves all trials.
        yield (lambda trial, folder: stored.download(folder_of(trial), folder)) if stored else from_claim


def _packed(content: Iterable[tuple[str, Path]]) -> Iterator[bytes]:
    """The files are read at once, however slowly the export is taken."""
    found = {name: each for name, path in content if (each := tree.look_at(str(path), name))}
    stored = Stored([each.entry for each in found.values()], lambda entry: tree.read(found[entry.name], may_grow=True))
    with tempfile.TemporaryFile() as archive:
        try:
            pack(stored, archive)
        except tree.ChangedError as error:
            raise SweepError(f"{error}: try again") from None
        archive.seek(0)
        yield from iter(partial(archive.read, PIECE_BYTES), b"")
