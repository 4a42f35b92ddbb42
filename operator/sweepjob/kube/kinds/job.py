"""Builds the objects that a sweep owns: a Job per attempt, and what their pods need."""

import hashlib
import json
from functools import cached_property

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.records import trial_labels
from sweepjob.engine.trial import Trial
from sweepjob.errors import ManifestError
from sweepjob.kube.cluster.views import CAPTURED_ANNOTATION, TEMPLATE_ANNOTATION, TRAINER_ANNOTATION
from sweepjob.kube.pod import provisions
from sweepjob.kube.pod.sidecar import add_sidecar, is_captured
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.kube.settings import Settings
from sweepjob.launch import wandb_config
from sweepjob.launch.launcher import Launcher
from sweepjob.search.space import Space

_OUTPUT_DIR = "/sweepjob/outputs"
_RESUME_DIR = "/sweepjob/resume"
_MASTER_PORT = "29500"
# A trainer that ignores SIGTERM holds its GPU this long. One that resumes needs the time for its checkpoint.
_GRACE_SECONDS, _CHECKPOINT_GRACE_SECONDS = 10, 30


class Builder:
    """Builds for one version of a sweep's spec. Its methods raise ManifestError."""

    def __init__(self, sweep: Metadata, spec: SweepSpec, space: Space, settings: Settings) -> None:
        self._sweep, self._spec, self._space, self._settings = sweep, spec, space, settings
        self._shared_name = f"sweep-{names.fingerprint(sweep.uid or '')}"
        self.template_hash = hashlib.sha256(json.dumps(spec.trial.template, sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def _launcher(self) -> Launcher:
        return Launcher(self._spec.trial, self._space)

    def outputs_path(self, trial: Trial) -> str | None:
        return f"{self._sweep.name}/{trial.name}" if self._spec.trial.outputs else None

    def bare_job(self) -> Json:
        """The template alone, for the API server to check before anything is built on it."""
        template = self._launcher.template
        pod = template["spec"] | {"restartPolicy": "Never"}
        ours = self._settings.namespace, self._settings.service_account
        if (self._sweep.namespace, _service_account(pod)) == ours:
            path = "spec.trial.template.spec.serviceAccountName"
            raise ManifestError((path, "trials cannot run as the operator's own service account: name another"))
        spec = {"template": template | {"spec": pod}}
        return self._job(self._shared_name, {}, spec)

    def job(self, trial: Trial) -> Json:
        settings, name = self._spec.trial, names.job_name(trial.name, trial.attempt.number)
        template, trainer = self._launcher.render(trial, _OUTPUT_DIR, _RESUME_DIR if trial.resume_from else None)
        pod = template["spec"]
        # The operator restarts trials itself, as only it can tell an eviction from a crash.
        pod["restartPolicy"] = "Never"
        pod.setdefault(
            "terminationGracePeriodSeconds", _CHECKPOINT_GRACE_SECONDS if settings.resumes else _GRACE_SECONDS
        )
        if secrets := self._settings.sidecar_pull_secrets:
            pod.setdefault("imagePullSecrets", []).extend({"name": secret} for secret in secrets)
        output_mount = self._add_folders(pod, trainer, trial)
        provisions.add_shared_memory(pod, trainer)
        provisions.add_wandb_config(pod, trainer)
        provisions.add_tools_and_code(pod, trainer, self._spec, self._settings.sidecar)
        if settings.nodes > 1:
            self._add_rendezvous(pod, trainer, name)
        add_sidecar(
            pod,
            trainer,
            spec=self._spec,
            trial_name=trial.name,
            output_mount=output_mount,
            settings=self._settings.sidecar,
        )

        labels = trial_labels(trial, self._sweep) | {names.ATTEMPT_LABEL: str(trial.attempt.number)}
        annotations = {
            "kubectl.kubernetes.io/default-container": trainer["name"],
            TRAINER_ANNOTATION: trainer["name"],
            CAPTURED_ANNOTATION: json.dumps(is_captured(self._spec, trainer)),
            provisions.WANDB_ANNOTATION: wandb_config.text(trial),
        }
        _label(template.setdefault("metadata", {}), labels, annotations)
        together = {"completionMode": "Indexed", "completions": settings.nodes, "parallelism": settings.nodes}
        spec = {"backoffLimit": 0, "template": template} | (together if settings.nodes > 1 else {})
        return self._job(name, labels, spec)

    def service(self) -> Json | None:
        """Gives each pod of a multi-node trial a DNS name."""
        if self._spec.trial.nodes == 1:
            return None
        spec = {
            "clusterIP": "None",
            "publishNotReadyAddresses": True,
            "selector": {names.SWEEP_UID_LABEL: self._sweep.uid},
        }
        return {"metadata": self._metadata(self._shared_name), "spec": spec}

    def role_binding(self, job: Json) -> Json | None:
        """Lets the Job's pods annotate themselves."""
        if self._spec.metrics.channel != "annotation":
            return None
        if self._settings.reporter_role is None:
            raise ManifestError(("spec.metrics.channel", "this installation has the annotation channel off: use http"))
        account = _service_account(job["spec"]["template"]["spec"])
        return {
            "metadata": self._metadata(f"{self._shared_name}-{account}"[:253]),
            "roleRef": {"kind": "ClusterRole", "name": self._settings.reporter_role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self._sweep.namespace}],
        }

    def _metadata(self, name: str) -> dict[str, Json]:
        return names.owned_by(self._sweep.name, self._sweep.uid, name)

    def _job(self, name: str, labels: dict[str, str], spec: Json) -> Json:
        ours, theirs = self._metadata(name), self._spec.trial.job_metadata
        metadata = ours | (theirs.to_dict() if theirs else {})
        _label(metadata, ours["labels"] | labels, {TEMPLATE_ANNOTATION: self.template_hash})
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}

    def _add_folders(self, pod: Json, trainer: Json, trial: Trial) -> Json:
        """Mounts the output folder, and that of the trial which this one resumes. Returns the first mount."""
        if claim := self._spec.trial.outputs:
            output = {"name": _claim_volume(pod, claim.claim_name), "subPath": self.outputs_path(trial)}
        else:
            output = {"name": add_volume(pod, "sweepjob-outputs", emptyDir={})}
        mounts = trainer.setdefault("volumeMounts", [])
        mounts.append(output_mount := output | {"mountPath": _OUTPUT_DIR})
        if source := trial.resume_from:
            if source.claim_name is None:
                advice = f"{source.trial} left no files to resume from, as its sweep had no trial.outputs"
                raise ManifestError(("spec.warmStart.resumeTrials", advice))
            volume = _claim_volume(pod, source.claim_name)
            mounts.append({"name": volume, "subPath": source.outputs, "mountPath": _RESUME_DIR, "readOnly": True})
        return output_mount

    def _add_rendezvous(self, pod: Json, trainer: Json, job_name: str) -> None:
        # An Indexed Job gives its pods the host names JOB-0, JOB-1, ...
        pod["subdomain"] = self._shared_name
        if pod.get("hostNetwork"):
            pod.setdefault("dnsPolicy", "ClusterFirstWithHostNet")
        master = f"{job_name}-0.{self._shared_name}"
        rank = {"valueFrom": {"fieldRef": {"fieldPath": f"metadata.annotations['{names.RANK_ANNOTATION}']"}}}
        shared: dict[str, Json] = {
            "NODE_RANK": rank,
            "MASTER_ADDR": {"value": master},
            "MASTER_PORT": {"value": _MASTER_PORT},
        }
        variables = shared | {f"PET_{name}": source for name, source in shared.items()}
        variables["PET_NNODES"] = {"value": str(self._spec.trial.nodes)}
        theirs = {variable["name"] for variable in trainer["env"]}
        trainer["env"][:0] = [{"name": name, **source} for name, source in variables.items() if name not in theirs]


def _service_account(pod: Json) -> str:
    return str(pod.get("serviceAccountName") or pod.get("serviceAccount") or "default")


def _label(metadata: Json, labels: dict[str, str], annotations: dict[str, str]) -> None:
    metadata["labels"] = metadata.get("labels", {}) | labels
    metadata["annotations"] = metadata.get("annotations", {}) | annotations


def _claim_volume(pod: Json, claim: str) -> str:
    """One claim under two volume names keeps a pod from starting, so the template's own is used if it has one."""
    for volume in pod.get("volumes", ()):
        if (source := volume.get("persistentVolumeClaim", {})).get("claimName") == claim:
            if source.pop("readOnly", False):
                _make_mounts_read_only(pod, volume["name"])
            return str(volume["name"])
    return add_volume(pod, f"sweepjob-claim-{len(pod.get('volumes', ()))}", persistentVolumeClaim={"claimName": claim})


def _make_mounts_read_only(pod: Json, volume: str) -> None:
    for container in (*pod.get("initContainers", ()), *pod["containers"]):
        for mount in container.get("volumeMounts", ()):
            if mount["name"] == volume:
                mount["readOnly"] = True
