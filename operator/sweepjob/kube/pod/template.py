"""Makes an attempt's pod template of the user's."""

import json

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.errors import ManifestError
from sweepjob.kube.cluster.views import CAPTURED_ANNOTATION, TRAINER_ANNOTATION
from sweepjob.kube.pod import provisions
from sweepjob.kube.pod.sidecar import SidecarSettings, add_sidecar, is_captured
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.launch import wandb_config
from sweepjob.launch.launcher import Launcher
from sweepjob.launch.resources import grace_seconds
from sweepjob.search.space import Space

_OUTPUT_DIR = "/sweepjob/outputs"
_RESUME_DIR = "/sweepjob/resume"
_MASTER_PORT = "29500"
# A trainer that ignores SIGTERM holds its GPU this long.
_GRACE_SECONDS = 10


def subdomain(sweep: Metadata) -> str:
    return f"sweep-{names.fingerprint(sweep.uid or '')}"


def outputs_path(sweep: Metadata, spec: SweepSpec, trial: str) -> str | None:
    return f"{sweep.name}/{trial}" if spec.trial.outputs else None


class PodTemplate:
    """Serves one version of a sweep's spec. Raises ManifestError."""

    def __init__(self, sweep: Metadata, spec: SweepSpec, sidecar: SidecarSettings, pull_secrets: list[str]) -> None:
        self._sweep, self._spec, self._sidecar, self._pull_secrets = sweep, spec, sidecar, pull_secrets
        self._launcher = Launcher(spec.trial, Space(spec.search_space))

    def bare(self) -> Json:
        """The user's own, for the API server to check before anything is built on it."""
        template = self._launcher.template
        return template | {"spec": template["spec"] | {"restartPolicy": "Never"}}

    def render(self, attempt: Attempt, labels: dict[str, str], leader: str) -> Json:
        """`leader` is the host name of rank 0's pod."""
        settings = self._spec.trial
        template, trainer = self._launcher.render(attempt, _OUTPUT_DIR, _RESUME_DIR if attempt.resume_from else None)
        pod = template["spec"]
        # The operator restarts trials itself, as only it can tell an eviction from a crash.
        pod["restartPolicy"] = "Never"
        pod["terminationGracePeriodSeconds"] = grace_seconds(settings, _GRACE_SECONDS)
        if self._pull_secrets:
            pod.setdefault("imagePullSecrets", []).extend({"name": secret} for secret in self._pull_secrets)
        output_mount = self._add_folders(pod, trainer, attempt)
        provisions.add_shared_memory(pod, trainer)
        provisions.add_wandb_config(pod, trainer)
        provisions.add_tools_and_code(pod, trainer, self._spec, self._sidecar)
        if settings.nodes > 1:
            self._add_rendezvous(pod, trainer, leader)
        add_sidecar(
            pod, trainer, spec=self._spec, trial_name=attempt.trial, output_mount=output_mount, settings=self._sidecar
        )
        annotations = {
            "kubectl.kubernetes.io/default-container": trainer["name"],
            TRAINER_ANNOTATION: trainer["name"],
            CAPTURED_ANNOTATION: json.dumps(is_captured(self._spec, trainer)),
            provisions.WANDB_ANNOTATION: wandb_config.text(attempt.parameters),
        }
        label(template.setdefault("metadata", {}), labels, annotations)
        return template

    def _add_folders(self, pod: Json, trainer: Json, attempt: Attempt) -> Json:
        """Mounts the output folder, and that of the trial which this one resumes. Returns the first mount."""
        if claim := self._spec.trial.outputs:
            path = outputs_path(self._sweep, self._spec, attempt.trial)
            output = {"name": _claim_volume(pod, claim.claim_name), "subPath": path}
        else:
            output = {"name": add_volume(pod, "sweepjob-outputs", emptyDir={})}
        mounts = trainer.setdefault("volumeMounts", [])
        mounts.append(output_mount := output | {"mountPath": _OUTPUT_DIR})
        if source := attempt.resume_from:
            if source.claim_name is None:
                advice = f"{source.trial} left no files to resume from, as its sweep had no trial.outputs"
                raise ManifestError(("spec.warmStart.resumeTrials", advice))
            volume = _claim_volume(pod, source.claim_name)
            mounts.append({"name": volume, "subPath": source.outputs, "mountPath": _RESUME_DIR, "readOnly": True})
        return output_mount

    def _add_rendezvous(self, pod: Json, trainer: Json, leader: str) -> None:
        pod["subdomain"] = subdomain(self._sweep)
        if pod.get("hostNetwork"):
            pod.setdefault("dnsPolicy", "ClusterFirstWithHostNet")
        rank = {"valueFrom": {"fieldRef": {"fieldPath": f"metadata.annotations['{names.RANK_ANNOTATION}']"}}}
        shared: dict[str, Json] = {
            "NODE_RANK": rank,
            "MASTER_ADDR": {"value": f"{leader}.{pod['subdomain']}"},
            "MASTER_PORT": {"value": _MASTER_PORT},
        }
        variables = shared | {f"PET_{name}": source for name, source in shared.items()}
        variables["PET_NNODES"] = {"value": str(self._spec.trial.nodes)}
        theirs = {variable["name"] for variable in trainer["env"]}
        trainer["env"][:0] = [{"name": name, **source} for name, source in variables.items() if name not in theirs]


def label(metadata: Json, labels: dict[str, str], annotations: dict[str, str]) -> None:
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
