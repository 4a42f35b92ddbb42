"""Keeps a sweep's vault running, with its claim, and says what is in the way."""

import time
from collections.abc import Awaitable, Callable

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.outputs import OutputsStatus
from sweepjob.api.reasons import TrialReason
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError
from sweepjob.files.protocol import VAULT_PORT
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.events import Warnings
from sweepjob.kube.cluster.server import CLAIMS, PODS, ApiError
from sweepjob.kube.cluster.views import TEMPLATE_ANNOTATION, PodView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.kinds.job import Job
from sweepjob.kube.pod.keeping import Keeping, Place
from sweepjob.kube.storage import objects
from sweepjob.manifest.admission import has_started

_SILENCE_SECONDS = 5
"""A vault that runs calls every second."""
_QUIET_SECONDS = 20
"""A new disk takes a while, which is no news."""
_PATIENCE_SECONDS = 300
"""How long trials may hold their GPUs for a vault that does not come."""
_LONGEST_REST = 30
_NO_CLASS = "the cluster has no default StorageClass"
_ADVICE = "Set trial.outputs.uri or trial.outputs.claimName."
_NO_WAY = "No files are kept, since with the annotation channel they cannot leave the pod. Set trial.outputs.claimName."


class Vault(Worker):
    """Calls the API server only while the vault is wanted and is not heard from."""

    def __init__(self, operator: Operator, job: SweepJob, keeping: Keeping, on_change: Callable[[], None]) -> None:
        super().__init__({"namespace": job.metadata.namespace, "sweep": job.metadata.name})
        self._operator, self._api, self._keeping, self._on_change = operator, operator.api, keeping, on_change
        self._namespace = job.metadata.namespace or ""
        self._name = names.vault_name(job.metadata.name, job.metadata.origin)
        self._warnings = operator.warnings.setdefault(self._namespace, Warnings(operator.api, self._namespace))
        self._addresses: dict[str, str] = {}
        self._wanted_since: float | None = None
        self._heard_at, self._heard_from = 0.0, ""
        self._claim: Json = None
        self.job = self._provided_for = job
        self.gives_way = False
        """It is to leave, as it may be taking the last of a quota from the trials."""
        self.refusal = ""
        """Why it cannot be had at all."""
        self._obstacle = self._trouble = ""
        """Why it has not come yet, and why it cannot store anything now that it has."""

    @property
    def is_wanted(self) -> bool:
        return self._wanted_since is not None

    @property
    def _absent_for(self) -> float:
        return time.time() - max(self._heard_at, self._wanted_since or time.time())

    @property
    def is_hopeless(self) -> bool:
        """A quota has room only once the trial that is waiting has ended."""
        is_over_quota = diagnosis.name_refusal(self._obstacle, "").reason == TrialReason.QUOTA_EXCEEDED
        return bool(self.refusal or self._trouble) or is_over_quota or self._absent_for > _PATIENCE_SECONDS

    @property
    def url(self) -> str | None:
        address = self._addresses.get(self._heard_from)
        if not address or self._trouble or time.time() > self._heard_at + _SILENCE_SECONDS:
            return None
        return f"http://{f'[{address}]' if ':' in address else address}:{VAULT_PORT}"

    @property
    def hindrance(self) -> str:
        """Why no files can be stored, for the user."""
        if self.refusal:
            return f"No files are kept, since {self.refusal.rstrip('.')}. {_ADVICE}"
        if self._obstacle:
            return f"The pod that stores the files has not started: {self._obstacle}"
        is_cut_off = self.job.spec.metrics.channel != "http" and self._keeping.place is Place.NOWHERE
        return _NO_WAY if is_cut_off and self._keeping.outputs.keep != 0 else self._trouble

    @property
    def disk(self) -> OutputsStatus:
        if self._claim is None:
            return OutputsStatus()
        return OutputsStatus(claim_name=self._name, size=self._claim["spec"]["resources"]["requests"]["storage"])

    async def survey(self) -> None:
        """Finds a claim from before, or else whether one could be made. Raises ManifestError."""
        if self._keeping.place is Place.OWN_CLAIM:
            await self._refusable(self._find_claim)
        if self._claim or self._keeping.place is Place.BUCKET:
            self.want()
        has_no_place = self.refusal or self._keeping.place is Place.NOWHERE
        if self._keeping.resumes and has_no_place and not has_started(self.job.status):
            cause = self.refusal or "this installation gives sweeps no claim of their own"
            advice = f"a checkpoint would be lost with its pod, as {cause}. {_ADVICE}"
            raise ManifestError(("spec.trial.resumes", advice))

    def want(self) -> None:
        if not self.is_wanted:
            self._wanted_since = time.time()
            self.wake()

    def give_way(self, is_needed: bool) -> None:
        if self.gives_way and not is_needed and self.is_wanted:
            self._wanted_since = time.time()
            self.wake()
        self.gives_way = is_needed

    def hears(self, pod_uid: str, trouble: str) -> bool:
        """Whether the caller is this vault."""
        if pod_uid not in self._addresses:
            return False
        self._heard_at, self._heard_from, self._obstacle, self._trouble = time.time(), pod_uid, "", trouble
        return True

    async def reconcile(self) -> None:
        if not self.is_wanted:
            return
        if not self.gives_way and (not self.url or self._provided_for is not self.job):
            job = self.job
            await self._refusable(self._provide)
            self._provided_for = job
        self._on_change()
        self.has_come(time.time() + min(_LONGEST_REST, _SILENCE_SECONDS + self._absent_for / 10))

    async def _refusable(self, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
            self.refusal = ""
        except ManifestError as error:
            self.refusal = str(error)
        except ApiError as error:
            if not error.refused:
                raise
            self.refusal = str(error)

    async def _find_claim(self) -> None:
        self._claim = await self._api.find(CLAIMS.path(self._namespace, self._name))
        if self._claim is None:
            # Admission fills in the default class, and applies the quota.
            trial = await self._create_claim(dry_run=True)
            if trial and not trial["spec"].get("storageClassName"):
                raise ManifestError(("", _NO_CLASS))

    async def _create_claim(self, *, dry_run: bool = False) -> Json:
        body = objects.claim(self.job, self._keeping, self._operator.settings)
        return await self._api.create(CLAIMS.path(self._namespace), body, dry_run=dry_run)

    async def _provide(self) -> None:
        if self._keeping.place is Place.OWN_CLAIM:
            await self._find_claim()
            self._claim = self._claim or await self._create_claim()
        path = Job.resource.path(self._namespace, self._name)
        body, found = objects.vault(self.job, self._keeping, self._operator.settings), await self._api.find(path)
        view = Job().view(found, gone=False) if found else None
        if view is None:
            await self._api.create(Job.resource.path(self._namespace), body)
        elif view.owner_uid == self.job.metadata.uid:
            # That of a sweep which had ended is kept until now, as `download` makes its pod from it.
            if view.finished or view.template_hash != body["metadata"]["annotations"][TEMPLATE_ANNOTATION]:
                await self._api.delete(path, view.uid)
                self.wake()
            else:
                await self._look_at_pods(view.uid)
        else:
            self._obstacle = f"another Job is named {self._name}"

    async def _look_at_pods(self, job_uid: str) -> None:
        def read(body: Json) -> tuple[PodView, str] | None:
            pod = PodView.of(body)
            return (pod, body["status"].get("podIP", "")) if pod.owner_uid == job_uid and not pod.ended else None

        found, _ = await self._operator.lister.of_sweep(PODS.path(self._namespace), self.job.metadata.uid or "", read)
        self._addresses = {pod.uid: address for pod, address in found}
        if self._absent_for > _QUIET_SECONDS:
            pods = [pod for pod, _ in found]
            subjects = [*([self._claim["metadata"]["uid"]] if self._claim else []), *(self._addresses or [job_uid])]
            causes = [diagnosis.obstacle(pods), *[await self._warnings.latest(uid) for uid in subjects]]
            self._obstacle = " ".join(cause.message for cause in causes if cause)
        if self._absent_for > _PATIENCE_SECONDS / 2:
            self._obstacle = self._obstacle or "it does not answer"
