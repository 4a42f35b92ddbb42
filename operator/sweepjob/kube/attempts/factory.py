"""Creates trials' Jobs, and what their pods need, from a template that the API server has accepted."""

import re

from sweepjob.api.base import Json
from sweepjob.engine.trial import Trial
from sweepjob.errors import ManifestError
from sweepjob.kube.cluster.server import JOBS, ROLE_BINDINGS, SERVICES, ApiError, ApiServer
from sweepjob.kube.kinds.job import Builder


class Factory:
    """Serves one version of a sweep's spec. Its methods raise ManifestError and ApiError."""

    def __init__(self, api: ApiServer, namespace: str | None, builder: Builder) -> None:
        self._api, self._namespace = api, namespace
        self.builder = builder
        self._is_checked = False
        self._provided: set[str] = set()

    async def check(self, sample: Trial) -> None:
        """Shows the API server a trial's Job without creating it."""
        job = await self._build(sample)
        self.builder.role_binding(job)
        await self._dry_run(job)

    async def create(self, trial: Trial) -> Json | None:
        """The new Job, or None if one of its name exists."""
        job = await self._build(trial)
        for resource, body in ((SERVICES, self.builder.service()), (ROLE_BINDINGS, self.builder.role_binding(job))):
            if body and resource.plural not in self._provided:
                await self._api.create(resource.path(self._namespace), body)
                self._provided.add(resource.plural)
        return await self._api.create(JOBS.path(self._namespace), job)

    async def _build(self, trial: Trial) -> Json:
        # Only the API server knows a valid pod template. Shown it bare, it names fields by the user's own positions.
        if not self._is_checked:
            await self._dry_run(self.builder.bare_job())
            self._is_checked = True
        return self.builder.job(trial)

    async def _dry_run(self, job: Json) -> None:
        try:
            await self._api.create(JOBS.path(self._namespace), job, dry_run=True)
        except ApiError as error:
            if error.invalid:
                raise ManifestError(("spec.trial", _in_manifest_terms(str(error)))) from None
            # A quota or a policy may let the Job in later, and until then each trial says so.
            if not error.refused:
                raise


def _in_manifest_terms(message: str) -> str:
    cause = re.sub(r"^Job.*? (is invalid|cannot be handled as a Job): (strict decoding error: |json: )?", "", message)
    return re.sub(r"Go struct field \w+\.", "", cause).replace("spec.template", "spec.trial.template")
