"""Trains one trial's parameters to the end, as a new sweep."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from rich.console import Console

from sweepjob.api import names
from sweepjob.api.base import Json, Parameters
from sweepjob.api.sweep import SweepJob
from sweepjob.client.handle import SweepHandle, TrialName
from sweepjob.client.local import LocalSweep
from sweepjob.client.pinning import pinned_spec
from sweepjob.errors import SweepError
from sweepjob.local.running import run_locally
from sweepjob.local.store import Store
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.terminal.progress import progress
from sweepjob.values.plain import as_applied
lazy from sweepjob.client import shipping, submitting
lazy from sweepjob.client.cluster import ClusterSweep

_LONGEST_NAME = 63


def rerun(
    sweep: SweepHandle,
    trial: TrialName = None,
    *,
    overrides: Parameters | None = None,
    seeds: int | None = None,
    seed_parameter: str = "seed",
    name: str | None = None,
    folder: str | Path | None = None,
    quiet: bool = False,
) -> SweepHandle:
    """Runs a trial's parameters, or else the best one's, as a new sweep in which nothing stops early.

    It runs beside `sweep` or, with `folder`, on this machine in that folder. On a cluster this returns at once, and
    on this machine when the new sweep has ended.

    Args:
        overrides: Other values, by their dotted names. They may lie outside the search space.
        seeds: Run this many trials, each with another value of `seed_parameter`.
        name: The new sweep's name. If unset, one that is free.
    """
    job, record = sweep.sweep(), sweep.trial(trial)
    spec = pinned_spec(job.spec, record.spec.parameters, overrides or {}, seeds, seed_parameter)
    suffix = f"-rerun-{record.spec.index}"
    if folder is not None:
        project = Path(folder).resolve()
    elif isinstance(sweep, LocalSweep):
        project = Path(sweep.location)
    else:
        assert isinstance(sweep, ClusterSweep)
        return _on_cluster(sweep, job, spec, name, suffix)
    name = name or _free_name(sweep.name, suffix, lambda name: Store(project, name).exists())
    new, store = parse_sweep(_manifest(name, spec)), Store(project, name)
    if store.exists() and not _is_same_rerun(store.sweep(), new):
        raise _taken(name, str(project))
    with progress(Console(stderr=True, quiet=quiet, force_jupyter=False)) as show:
        run_locally(new, project, show=show)
    return LocalSweep(store)


def _is_same_rerun(stored: SweepJob, new: SweepJob) -> bool:
    """Under the name of any other sweep, a rerun would be an edit of that."""
    return all(getattr(stored.spec, part) == getattr(new.spec, part) for part in ("search_space", "sampling"))


def _taken(name: str, place: str) -> SweepError:
    return SweepError(f"{place} already has a sweep {name!r}: choose another name with --name")


def _on_cluster(sweep: ClusterSweep, job: SweepJob, spec: Json, name: str | None, suffix: str) -> SweepHandle:
    connection = sweep.connection
    if name and connection.find("sweepjobs", name):
        raise _taken(name, sweep.location)
    # The code gets a ConfigMap of its own, as the first goes when its sweep does.
    archive = shipping.shipped_code(connection, job)
    spec["trial"].pop("code", None)
    name = name or _free_name(sweep.name, suffix, lambda name: bool(connection.find("sweepjobs", name)))
    return submitting.send(connection, submitting.checked(_manifest(name, spec)), archive)


def _free_name(stem: str, suffix: str, is_taken: Callable[[str], bool]) -> str:
    endings = (suffix if number == 1 else f"{suffix}-{number}" for number in count(1))
    candidates = (stem[: _LONGEST_NAME - len(ending)].rstrip("-.") + ending for ending in endings)
    return next(name for name in candidates if not is_taken(name))


def _manifest(name: str, spec: Json) -> Json:
    return as_applied({"apiVersion": names.API_VERSION, "kind": "SweepJob", "metadata": {"name": name}, "spec": spec})
