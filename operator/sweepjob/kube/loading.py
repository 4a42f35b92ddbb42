"""Builds a sweep's state from its records, and checks a new sweep before any trial starts."""

import asyncio
import re
from collections.abc import Sequence

from sweepjob.api import names
from sweepjob.api.errors import ManifestError
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.engine.checks import check_search, check_sweep
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.engine.trial import Trial
from sweepjob.engine.warm_start import trials_to_resume
from sweepjob.kube.builders import Builder
from sweepjob.kube.context import Operator
from sweepjob.kube.server import JOBS, ApiError
from sweepjob.kube.store import Store
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule


async def load(operator: Operator, job: SweepJob) -> Sweep:
    """Raises ManifestError. Once there are trials, a bad edit of the template only holds up those yet to start."""
    store = Store(operator.api, job.metadata)
    records, parents = await store.trials(), await store.parents(job)
    if not records:
        await _check(operator, job, parents)
    return await asyncio.to_thread(Sweep, with_seed(job), records, parents)


async def _check(operator: Operator, job: SweepJob, parents: Sequence[SweepResult]) -> None:
    """Only the API server knows a valid pod template, so it is shown a sample Job in a dry run."""
    await asyncio.to_thread(check_sweep, job)
    spec, space = job.spec, check_search(job.spec)
    builder = Builder(job.metadata, spec, space, operator.settings)
    sample = Trial(
        name=names.trial_name(job.metadata.name, job.metadata.uid or "", 0),
        index=0,
        parameters=space.draw([0.5] * space.axes),
        curve=Curve(spec.objective, Schedule(None)),
    )
    body = builder.job(sample)
    builder.role_binding(body)
    for _, sample.resume_from in trials_to_resume(spec, parents).values():
        builder.job(sample)
    # The sidecar goes last here, so that the positions in the server's messages are the template's own.
    containers = body["spec"]["template"]["spec"]["containers"]
    containers.append(containers.pop(0))
    try:
        await operator.api.create(JOBS.path(job.metadata.namespace), body, dry_run=True)
    except ApiError as error:
        if error.invalid:
            raise ManifestError(("spec.trial", _in_manifest_terms(str(error)))) from None
        # A quota or a policy may let the Job in later, and until then each trial says so.
        if not error.refused:
            raise


def _in_manifest_terms(message: str) -> str:
    cause = re.sub(r"^Job.*? (is invalid|cannot be handled as a Job): (strict decoding error: )?", "", message)
    return cause.replace("spec.template", "spec.trial.template")
