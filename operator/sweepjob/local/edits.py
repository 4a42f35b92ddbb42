"""Running a manifest again edits the stored sweep, by the rules that a cluster would apply."""

import time
from collections.abc import Iterable, Iterator

from sweepjob.api.base import Json
from sweepjob.api.retry import Retry
from sweepjob.api.spec import ANOTHER_SWEEP, EDITABLE
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError
from sweepjob.local import locks
from sweepjob.local.store import Store
from sweepjob.manifest.admission import check_new_sweep
from sweepjob.search.fitting import digest
from sweepjob.values.parameters import identity

_PATIENCE_SECONDS = 60


def apply_edit(stored: SweepJob, wanted: SweepJob) -> SweepJob:
    changed = list(_fixed_changes(stored.spec.to_dict(), wanted.spec.to_dict()))
    if changed:
        advice = (
            f"cannot be edited, and the stored sweep {stored.metadata.name!r} has it otherwise. Give the sweep a new "
            "name, and it can learn from the old one by warmStart; or add --restart, which deletes the old results"
        )
        raise ManifestError(*((f"spec.{path}", advice) for path in changed))
    if stored.spec.search_space.keys().isdisjoint(wanted.spec.search_space):
        raise ManifestError(("spec.searchSpace", f"{ANOTHER_SWEEP}, or add --restart, which deletes the old results"))
    if digest(stored.spec.search_space) != digest(wanted.spec.search_space):
        check_new_sweep(wanted.spec, on_cluster=False)
    metadata = stored.metadata.model_copy(
        update={"labels": wanted.metadata.labels, "annotations": wanted.metadata.annotations}
    )
    steering = {"cancel": wanted.spec.cancel or stored.spec.cancel, "retry": wanted.spec.retry or stored.spec.retry}
    return stored.model_copy(update={"metadata": metadata, "spec": wanted.spec.model_copy(update=steering)})


def hand_over(store: Store, wanted: SweepJob) -> bool:
    """Stores an edit for the process that runs the sweep. False if there is none, or it needs another process."""
    stored = store.sweep()
    edited = apply_edit(stored, wanted).spec
    # The same manifest must not undo `sweepjob suspend`. A template's variables and GPUs are settled at the start.
    is_same = edited.model_copy(update={"suspend": stored.spec.suspend}) == stored.spec
    if is_same or edited.trial.template != stored.spec.trial.template:
        return False
    store.edit(lambda stored: apply_edit(stored, wanted))
    return True


def request_retry(store: Store, counters: dict[str, Json], indices: Iterable[int]) -> None:
    """Returns once a process that runs the sweep has taken the request up, or has ended without."""

    def raised(job: SweepJob) -> SweepJob:
        before = job.spec.retry or Retry()
        retry = Retry(failed=counters.get("failed", before.failed), trials=before.trials | counters["trials"])
        return job.model_copy(update={"spec": job.spec.model_copy(update={"retry": retry})})

    store.withdraw_stops(indices)
    store.edit(raised)
    _await_runner(store)


def _await_runner(store: Store) -> None:
    """Until the stored manifest has been read, or no process runs the sweep."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while locks.is_running(store) and time.monotonic() < give_up_at:
        if (job := store.sweep()).status.observed_generation == job.metadata.generation:
            return
        time.sleep(0.05)


def _fixed_changes(before: Json, after: Json, prefix: str = "") -> Iterator[str]:
    for name in before | after:
        path = prefix + name
        if any(editable.startswith(f"{path}.") for editable in EDITABLE) and name in before.keys() & after:
            yield from _fixed_changes(before[name], after[name], f"{path}.")
        elif path not in EDITABLE and identity(before.get(name)) != identity(after.get(name)):
            yield path
