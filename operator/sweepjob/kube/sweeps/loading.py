"""Builds a sweep's engine from its records, and checks a new sweep before any trial starts."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from sweepjob.api import names
from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import SweepJob
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Attempt
from sweepjob.engine.warm_start import trials_to_resume
from sweepjob.errors import ManifestError
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.sweeps.store import Parent, Store
from sweepjob.kube.sweeps.waiting import NotYetError
from sweepjob.manifest.admission import check_new_sweep, has_started
from sweepjob.manifest.checks import check_search, check_sweep
from sweepjob.search.fitting import digest
from sweepjob.search.space import Space


async def load(operator: Operator, host: Host, job: SweepJob) -> Driver:
    """Raises ManifestError. Once there are trials, a bad edit of the template only holds up those yet to start."""
    store = Store(operator.api, operator.lister, job.metadata)
    if job.status.trials.total:  # Before the records are read, as this is tried again and again.
        await check_search_edit(job)
    records, parents = await store.trials(job.status.trials.total), await store.parents(job)
    if not records:
        await _check(operator, job, parents)
    elif not job.status.trials.total:
        await check_search_edit(job)
    return await asyncio.to_thread(Driver, host, with_seed(job), records, parents)


async def check_search_edit(job: SweepJob) -> None:
    """A bad edit costs no training: running trials keep their reports until it has been corrected."""
    known = job.status.search_space
    try:
        await asyncio.to_thread(check_search, job.spec)
        if known and known.digest != digest(job.spec.search_space):
            await asyncio.to_thread(check_sweep, job)
            await asyncio.to_thread(check_new_sweep, job.spec, on_cluster=True)
    except ManifestError as error:
        if job.spec.cancel:
            raise
        raise NotYetError(SweepReason.INVALID_SPEC, f"The sweep waits until this is corrected. {error}") from None


async def _check(operator: Operator, job: SweepJob, parents: Sequence[Parent]) -> None:
    await asyncio.to_thread(check_sweep, job)
    if not has_started(job.status):
        try:
            await asyncio.to_thread(check_new_sweep, job.spec, on_cluster=True)
        except ManifestError as error:
            raise ManifestError(
                *error.problems, ("", "Delete this sweep, then apply the corrected manifest.")
            ) from None
    space, factory = Space(job.spec.search_space), Factory(operator.api, job, operator.settings)
    name = names.trial_name(job.metadata.name, job.metadata.origin, 0)
    await factory.check(sample := Attempt(name, 0, 1, space.draw([0.5] * space.axes)))
    for _, source in trials_to_resume(job.spec, parents).values():
        await factory.check(replace(sample, resume_from=source))
