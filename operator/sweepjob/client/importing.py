"""Brings an export onto this machine or a cluster."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from sweepjob.api import names
from sweepjob.api.base import to_datetime
from sweepjob.api.meta import Metadata
from sweepjob.api.outputs import Outputs
from sweepjob.api.ranking import Standing, rank
from sweepjob.api.sweep import SweepJob, SweepStatus, TrialCounts
from sweepjob.api.trial import SweepTrial
from sweepjob.client import export_file
from sweepjob.client.export_file import Export
from sweepjob.client.handle import SweepHandle
from sweepjob.client.local import LocalSweep
from sweepjob.client.scope import Scope
from sweepjob.client.unpacking import unpack
from sweepjob.engine.records import trial_labels
from sweepjob.engine.relocation import judged_alone
from sweepjob.errors import SweepError
from sweepjob.files.parcel import as_file
from sweepjob.kube.pod.keeping import Keeping
from sweepjob.launch.commands import Trainer
from sweepjob.local import locks, projects
from sweepjob.local.files import TrialFiles
from sweepjob.local.state import at_rest
from sweepjob.local.store import Store
from sweepjob.manifest.parsing import parse_sweep
lazy from sweepjob.client.connection import Connection
lazy from sweepjob.client.shipping import archive_of
lazy from sweepjob.client.stocking import stock
lazy from sweepjob.client.uploading import upload

_log = logging.getLogger(__name__)

_FILES_STAY = (
    "the trials' files stay behind, as a cluster takes them only for a sweep that has not ended, and that keeps "
    "files on its own claim or in a bucket. `import --local` unpacks them on this machine"
)


def import_sweep(
    file: str | Path | IO[bytes],
    *,
    name: str | None = None,
    code: str | Path | None = None,
    image: str | None = None,
    suspend: bool = False,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: str | Path | None = None,
    cluster: bool = False,
    folder: str | Path | None = None,
    local: bool = False,
) -> SweepHandle:
    """Makes a sweep of an export, on the cluster or on this machine. The arguments are the command line's options."""
    scope = Scope(
        namespace=namespace, context=context, kubeconfig=kubeconfig, cluster=cluster, folder=folder, local=local
    )
    is_local = scope.only_local or not (scope.only_cluster or scope.has_cluster())
    if not (is_local or scope.only_cluster):
        raise SweepError("say where the sweep is to go: add --cluster or --local")
    if is_local and code:
        raise SweepError("--code is for a cluster. On this machine, trials start in the folder that --folder names")
    with ExitStack() as stack:
        stream = stack.enter_context(Path(file).open("rb")) if isinstance(file, str | Path) else file
        export = stack.enter_context(export_file.read(stream, str(getattr(stream, "name", "the export"))))
        move = _Move(export, name or export.job.metadata.name, is_local)
        if is_local:
            return _store(Path(folder or ".").resolve(), move.job(image, suspend), move)
        if export.holders and not move.vault_folders:
            _log.warning(_FILES_STAY)
        job = move.job(image, suspend or bool(move.vault_folders))
        archive = archive_of(Path(code)) if code else export.code
        sweep = upload(Connection(scope), job, move.trials(), archive, export.checksum)
        if move.vault_folders:
            stock(sweep, export, move.vault_folders)
            if not (suspend or export.job.spec.suspend):
                sweep.resume()
        return sweep


@dataclass(frozen=True)
class _Move:
    """What changes about a sweep in its new place."""

    export: Export
    name: str
    is_local: bool

    @property
    def _keeps_folders(self) -> bool:
        """Files are found again in a place that the user chose. The sweep's own claim goes with the first sweep."""
        job = self.export.job
        outputs = job.spec.trial.outputs or Outputs()
        # In a bucket they are found by the trial's name.
        is_lasting = outputs.claim_name or (outputs.uri and self.name == job.metadata.name)
        return bool(is_lasting) and not self.is_local and job.metadata.namespace is not None

    @cached_property
    def vault_folders(self) -> dict[int, str]:
        """Where each trial's files go on a cluster. The operator makes a vault for a sweep whose trials have some."""
        export = self.export
        is_sent = Keeping.of(export.job.spec, may_claim=True).is_sent
        if self.is_local or export.job.status.phase.finished or not is_sent:
            return {}
        return {
            index: names.folder_name(self._trial_name(index), trial.status.discarded_attempts or 0)
            for trial in export.trials()
            if (index := trial.spec.index) in export.holders
        }

    def _outputs(self, index: int, before: str | None) -> str | None:
        if self.is_local:  # The store works out the path.
            return "imported" if index in self.export.holders else None
        if folder := self.vault_folders.get(index):
            return f"{self.name}/{folder}"
        return before if self._keeps_folders else None

    def job(self, image: str | None, suspend: bool) -> SweepJob:
        manifest = self.export.job.to_dict()
        manifest["metadata"] |= {"name": self.name, "namespace": None, "generation": 1}
        spec = manifest["spec"]
        spec["suspend"] |= suspend
        if image:
            containers = spec["trial"]["template"]["spec"]["containers"]
            containers[Trainer.find(self.export.job.spec.trial).position]["image"] = image
        if self.is_local:  # Or the user's own manifest, which has none, would count as an edit.
            spec["trial"].pop("code", None)
        return parse_sweep(manifest).model_copy(update={"status": self._status()})

    def trials(self) -> Iterator[SweepTrial]:
        sweep = Metadata(name=self.name, uid=self.export.job.metadata.uid)
        for trial in self.export.trials():
            name = self._trial_name(trial.spec.index)
            metadata = Metadata(name=name, labels=trial_labels(name, trial.spec.index, sweep))
            status = trial.status.model_copy(update={"outputs": self._outputs(trial.spec.index, trial.status.outputs)})
            yield trial.model_copy(update={"metadata": metadata, "status": status})

    def _trial_name(self, index: int) -> str:
        return names.trial_name(self.name, self.export.job.metadata.origin, index)

    def _status(self) -> SweepStatus:
        job = self.export.job
        status = job.status if job.status.phase.finished else self._recounted()
        if best := status.best_trial:
            index = names.trial_index(best.name)
            name, outputs = self._trial_name(index), self._outputs(index, best.outputs)
            best = best.model_copy(update={"name": name, "outputs": outputs})
        update = {"best_trial": best, "outputs": status.outputs if self._keeps_folders else None}
        return status.model_copy(update=update | {"observed_generation": 1, "origin": job.metadata.uid})

    def _recounted(self) -> SweepStatus:
        """A sweep that ran while it was exported has trials that are newer than its status."""
        job, leader = self.export.job, None
        total, counts, resumed = job.status.trials.total, Counter[str](), set[str]()
        lacks_checkpoints = False
        for trial in self.export.trials():
            if not (trial.status.phase.finished or self._outputs(trial.spec.index, "kept")):
                lacks_checkpoints = True
            if trial.spec.resume_from and trial.status.phase.finished:
                resumed.add(trial.spec.resume_from.trial)
            total = max(total, trial.spec.index + 1)
            counts[trial.status.phase.lower()] += 1
            leader = min(leader or trial, trial, key=lambda each: rank(job.spec.objective, *Standing.of(each)))
        self._check_resumed(resumed)
        best = leader and judged_alone(job, leader, time.time()).sweep.status.best_trial
        update = {"trials": TrialCounts(total=total, **counts), "best_trial": best or job.status.best_trial}
        if job.spec.trial.resumes and lacks_checkpoints:
            _log.warning("unfinished trials whose checkpoints have not come along will train from their start")
        return job.status.model_copy(update=update)

    def _check_resumed(self, done: set[str]) -> None:
        """`done` names the parents' trials that have been continued to an end."""
        job = self.export.job
        wanted = job.spec.warm_start.resume_trials if job.spec.warm_start else []
        if not self._keeps_folders and (left := [name for name in wanted if name not in done]):
            raise SweepError(
                f"the sweep has yet to finish resuming {left[0]}, whose files are not part of an export: "
                "let that trial finish or cancel the sweep, and export it again"
            )


def _store(project: Path, job: SweepJob, move: _Move) -> LocalSweep:
    store, now = Store(project, job.metadata.name), time.time()
    if not project.is_dir():
        raise SweepError(f"{project} is not a folder")
    metadata = job.metadata.model_copy(update={"creation_timestamp": to_datetime(now)})
    with locks.exclusive(store):
        if store.exists():
            raise SweepError(f"{project} already has a sweep {store.name!r}: choose another name with --name")
        projects.remember(project)
        store.erase()
        _unpack(move.export, store)
        store.create(job.model_copy(update={"metadata": metadata, "status": at_rest(job.status)}), now, move.trials())
    for parent in job.status.parents or ():
        if not Store(project, parent).exists():
            _log.warning("its parent %s is not here: import that too, or the sweep goes on without it", parent)
    return LocalSweep(store)


def _unpack(export: Export, store: Store) -> None:
    """Before the records are stored, so that no sweep lacks its files. What a kill leaves, the next import erases."""
    with ExitStack() as undo:
        undo.callback(store.erase)
        for index in export.holders:
            _, origins, tar = export.files(index)
            files = TrialFiles(store, index)
            unpack(as_file(tar), files.outputs)
            files.adopt(origins)
        undo.pop_all()
