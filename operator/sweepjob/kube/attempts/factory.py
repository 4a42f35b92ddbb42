"""Creates attempts' workloads, and what their pods need, from a template that the API server has accepted."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import ResumeSource
from sweepjob.engine.executor import Attempt
from sweepjob.engine.records import trial_labels
from sweepjob.errors import ManifestError
from sweepjob.kube.cluster.server import ROLE_BINDINGS, SERVICES, ApiError, ApiServer
from sweepjob.kube.cluster.views import TEMPLATE_ANNOTATION, VERSION_ANNOTATION
from sweepjob.kube.kinds import KIND
from sweepjob.kube.pod.template import PodTemplate, label, subdomain
from sweepjob.kube.settings import Settings
from sweepjob.launch.versions import cluster_version


class Factory:
    """Serves one version of a sweep's spec. Its methods raise ManifestError and ApiError."""

    def __init__(self, api: ApiServer, job: SweepJob, settings: Settings, resumed: Sequence[ResumeSource] = ()) -> None:
        self._resumed = resumed
        self._api, self._sweep, self._spec, self._settings = api, job.metadata, job.spec, settings
        self._is_checked = False
        self._provided: set[str] = set()
        code = job.spec.trial.code
        text = json.dumps(job.spec.trial.template, sort_keys=True) + (code.config_map_name if code else "")
        self.template_hash = hashlib.sha256(text.encode()).hexdigest()[:12]

    async def check(self, sample: Attempt) -> None:
        """Shows the API server an attempt's workload without creating it."""
        workload = await self._build(sample)
        self._role_binding()
        await self._dry_run(workload)

    async def create(self, attempt: Attempt) -> Json | None:
        """The new workload, or None if one of its name exists."""
        workload, namespace = await self._build(attempt), self._sweep.namespace
        for resource, body in ((SERVICES, self._service()), (ROLE_BINDINGS, self._role_binding())):
            if body and resource.plural not in self._provided:
                await self._api.create(resource.path(namespace), body)
                self._provided.add(resource.plural)
        return await self._api.create(KIND.resource.path(namespace), workload)

    @cached_property
    def _template(self) -> PodTemplate:
        return PodTemplate(self._sweep, self._spec, self._settings.sidecar, self._settings.sidecar_pull_secrets)

    @property
    def _service_account(self) -> str:
        pod = self._template.bare()["spec"]
        return str(pod.get("serviceAccountName") or pod.get("serviceAccount") or "default")

    async def _build(self, attempt: Attempt) -> Json:
        # Only the API server knows a valid pod template. Shown it bare, it names fields by the user's own positions.
        if not self._is_checked:
            ours = self._settings.namespace, self._settings.service_account
            if (self._sweep.namespace, self._service_account) == ours:
                path = "spec.trial.template.spec.serviceAccountName"
                raise ManifestError((path, "trials cannot run as the operator's own service account: name another"))
            await self._dry_run(self._workload(subdomain(self._sweep), {}, self._template.bare(), nodes=1))
            self._is_checked = True
        name = names.job_name(attempt.trial, attempt.number)
        if self._spec.workers:
            labels = self._metadata(name)["labels"] | {names.WORKER_LABEL: str(attempt.index)}
            resumed = [attempt.resume_from] if attempt.resume_from else self._resumed
            return self._workload(name, labels, self._template.render_worker(labels, resumed), nodes=1)
        labels = trial_labels(attempt.trial, attempt.index, self._sweep) | {names.ATTEMPT_LABEL: str(attempt.number)}
        template = self._template.render(attempt, labels | names.NOT_BACKED_UP, KIND.leader(name))
        return self._workload(name, labels, template, self._spec.trial.nodes)

    def _workload(self, name: str, labels: dict[str, str], template: Json, nodes: int) -> Json:
        ours, theirs = self._metadata(name), self._spec.trial.job_metadata
        metadata = ours | (theirs.to_dict() if theirs else {})
        annotations = {TEMPLATE_ANNOTATION: self.template_hash, VERSION_ANNOTATION: cluster_version(self._spec.trial)}
        label(metadata, ours["labels"] | labels, annotations)
        header = {"apiVersion": KIND.resource.api_version, "kind": KIND.name}
        return header | {"metadata": metadata, "spec": KIND.spec(template, nodes)}

    def _service(self) -> Json | None:
        """Gives each pod of a multi-node trial a DNS name."""
        if self._spec.trial.nodes == 1:
            return None
        selector = {names.SWEEP_UID_LABEL: self._sweep.uid}
        spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector}
        return {"metadata": self._metadata(subdomain(self._sweep)), "spec": spec}

    def _role_binding(self) -> Json | None:
        """Lets the pods annotate themselves."""
        if self._spec.metrics.channel != "annotation":
            return None
        if self._settings.reporter_role is None:
            raise ManifestError(("spec.metrics.channel", "this installation has the annotation channel off: use http"))
        return {
            "metadata": self._metadata(f"{subdomain(self._sweep)}-{self._service_account}"[:253]),
            "roleRef": {"kind": "ClusterRole", "name": self._settings.reporter_role},
            "subjects": [{"kind": "ServiceAccount", "name": self._service_account, "namespace": self._sweep.namespace}],
        }

    def _metadata(self, name: str) -> dict[str, Json]:
        metadata: dict[str, Json] = names.owned_by(self._sweep.name, self._sweep.uid, name)
        return metadata | {"labels": metadata["labels"] | names.NOT_BACKED_UP}

    async def _dry_run(self, workload: Json) -> None:
        try:
            await self._api.create(KIND.resource.path(self._sweep.namespace), workload, dry_run=True)
        except ApiError as error:
            if error.invalid:
                raise ManifestError(("spec.trial", _in_manifest_terms(str(error)))) from None
            # A quota or a policy may let it in later, and until then each trial says so.
            if not error.refused:
                raise


def _in_manifest_terms(message: str) -> str:
    preamble = rf"^{KIND.name}.*? (is invalid|cannot be handled as a {KIND.name}): (strict decoding error: |json: )?"
    cause = re.sub(r"Go struct field \w+\.", "", re.sub(preamble, "", message))
    return cause.replace("spec.template", "spec.trial.template")
