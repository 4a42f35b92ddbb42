"""Builds a sweep's state from its records, and checks a new sweep before any trial starts."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from sweepjob.api import names
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.engine.trial import Trial
from sweepjob.engine.warm_start import trials_to_resume
from sweepjob.errors import ManifestError
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.context import Operator
from sweepjob.kube.kinds.job import Builder
from sweepjob.kube.sweeps.store import Store
from sweepjob.manifest.admission import check_new_sweep, has_started
from sweepjob.manifest.checks import check_sweep
from sweepjob.search.space import Space
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule


async def load(operator: Operator, job: SweepJob) -> Sweep:
    """Raises ManifestError. Once there are trials, a bad edit of the template only holds up those yet to start."""
    store = Store(operator.api, operator.lister, job.metadata)
    records, parents = await store.trials(job.status.trials.total), await store.parents(job)
    if not records:
        await _check(operator, job, parents)
    return await asyncio.to_thread(Sweep, with_seed(job), records, parents)


async def _check(operator: Operator, job: SweepJob, parents: Sequence[SweepResult]) -> None:
    await asyncio.to_thread(check_sweep, job)
    if not has_started(job.status):
        try:
            await asyncio.to_thread(check_new_sweep, job.spec, on_cluster=True)
        except ManifestError as error:
            raise ManifestError(
                *error.problems, ("", "Delete this sweep, then apply the corrected manifest.")
            ) from None
    spec, space = job.spec, Space(job.spec.search_space)
    factory = Factory(operator.api, job.metadata.namespace, Builder(job.metadata, spec, space, operator.settings))
    sample = Trial(
        name=names.trial_name(job.metadata.name, job.metadata.uid or "", 0),
        index=0,
        parameters=space.draw([0.5] * space.axes),
        curve=Curve(spec.objective, Schedule(None)),
    )
    await factory.check(sample)
    for _, source in trials_to_resume(spec, parents).values():
        factory.builder.job(replace(sample, resume_from=source))
