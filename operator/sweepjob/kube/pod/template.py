"""Makes an attempt's pod template of the user's."""

import copy
import json
from collections.abc import Sequence

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.spec import SweepSpec
from sweepjob.api.trial import ResumeSource
from sweepjob.engine.executor import Attempt
from sweepjob.errors import ManifestError
from sweepjob.files import config as courier
from sweepjob.files.courier import Errand
from sweepjob.kube.cluster.views import CAPTURED_ANNOTATION, SAVING_SECONDS, TRAINER_ANNOTATION
from sweepjob.kube.pod import provisions
from sweepjob.kube.pod.courier import add_courier
from sweepjob.kube.pod.keeping import Keeping, Place
from sweepjob.kube.pod.sidecar import SidecarSettings, add_sidecar, is_captured
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.kube.pod.worker import GRACE_SECONDS, OUTPUT_DIR, RESUME_DIR, add_agent
from sweepjob.launch import wandb_config
from sweepjob.launch.commands import Trainer
from sweepjob.launch.launcher import Launcher
from sweepjob.launch.resources import grace_seconds
from sweepjob.search.space import Space

_MASTER_PORT = "29500"


def subdomain(sweep: Metadata) -> str:
    return f"sweep-{names.fingerprint(sweep.uid or '')}"


def outputs_path(sweep: Metadata, spec: SweepSpec, trial: str) -> str | None:
    return f"{sweep.name}/{trial}" if spec.trial.claim_name else None


class PodTemplate:
    """Serves one version of a sweep's spec. Raises ManifestError."""

    def __init__(self, sweep: Metadata, spec: SweepSpec, sidecar: SidecarSettings, pull_secrets: list[str]) -> None:
        self._sweep, self._spec, self._sidecar, self._pull_secrets = sweep, spec, sidecar, pull_secrets
        self._launcher = Launcher(spec.trial, Space(spec.search_space))
        self._keeping = Keeping.of(spec, may_claim=sidecar.may_claim)

    def bare(self) -> Json:
        """The user's own, for the API server to check before anything is built on it."""
        template = self._launcher.template
        return template | {"spec": template["spec"] | {"restartPolicy": "Never"}}

    def render(self, attempt: Attempt, labels: dict[str, str], leader: str) -> Json:
        """`leader` is the host name of rank 0's pod."""
        template, trainer = self._launcher.render(attempt, OUTPUT_DIR, RESUME_DIR if attempt.resume_from else None)
        pod = self._prepare(template, trainer, labels)
        output_mount = self._mount_outputs(pod, trainer, outputs_path(self._sweep, self._spec, attempt.folder))
        if attempt.resume_from:
            _mount_parent(pod, trainer, attempt.resume_from, RESUME_DIR)
        provisions.add_shared_memory(pod, trainer)
        provisions.add_wandb_config(pod, trainer)
        errand = self._keeping.errand(attempt)
        has_courier = bool(errand and trainer.get("command"))
        # The courier's Python is copied by the sidecar, unless a checkpoint depends on its being there.
        provisions.add_tools_and_code(
            pod, trainer, self._spec, self._sidecar, copies_runtime=has_courier and self._keeping.resumes
        )
        afterwards = self._add_courier(pod, trainer, errand) if errand else None
        if self._spec.trial.nodes > 1:
            self._add_rendezvous(pod, trainer, leader)
        add_sidecar(
            pod,
            trainer,
            spec=self._spec,
            trial_name=attempt.trial,
            output_mount=output_mount,
            settings=self._sidecar,
            courier=afterwards,
            copies_runtime=has_courier and not self._keeping.resumes,
        )
        annotations = {
            CAPTURED_ANNOTATION: json.dumps(is_captured(self._spec, trainer)),
            provisions.WANDB_ANNOTATION: wandb_config.text(attempt.parameters),
        }
        label(template["metadata"], {}, annotations)
        return template

    def render_worker(self, labels: dict[str, str], resumed: Sequence[ResumeSource]) -> Json:
        template = copy.deepcopy(self._launcher.template)
        trainer = template["spec"]["containers"][Trainer.find(self._spec.trial).position]
        pod = self._prepare(template, trainer, labels)
        if self._spec.trial.claim_name:
            self._mount_outputs(pod, trainer, self._sweep.name)
        for source in resumed:
            _mount_parent(pod, trainer, source, f"{RESUME_DIR}/{source.trial}")
        provisions.add_shared_memory(pod, trainer)
        provisions.add_tools_and_code(pod, trainer, self._spec, self._sidecar)
        if self._keeping.place is not Place.NOWHERE:
            pod["terminationGracePeriodSeconds"] += SAVING_SECONDS
        add_agent(pod, trainer, self._spec, self._sidecar.reports_url)
        return template

    def _prepare(self, template: Json, trainer: Json, labels: dict[str, str]) -> Json:
        """Gives the pod's spec."""
        pod = template["spec"]
        # The operator restarts trials itself, as only it can tell an eviction from a crash.
        pod["restartPolicy"] = "Never"
        pod["terminationGracePeriodSeconds"] = grace_seconds(self._spec.trial, GRACE_SECONDS)
        if self._pull_secrets:
            pod.setdefault("imagePullSecrets", []).extend({"name": secret} for secret in self._pull_secrets)
        trainer.setdefault("volumeMounts", [])
        annotations = dict.fromkeys(("kubectl.kubernetes.io/default-container", TRAINER_ANNOTATION), trainer["name"])
        label(template.setdefault("metadata", {}), labels, annotations)
        return pod

    def _add_courier(self, pod: Json, trainer: Json, errand: Errand) -> str | None:
        """With no command to put the starter before, gives the settings for the sidecar to save the output folder."""
        url = self._sidecar.reports_url if self._spec.metrics.channel == "http" else ""
        if trainer.get("command"):
            add_courier(pod, trainer, courier.Config(errand, url, OUTPUT_DIR))
        elif not errand.is_mounted:
            return courier.Config(errand._replace(paths=()), url, OUTPUT_DIR).encode()
        return None

    def _mount_outputs(self, pod: Json, trainer: Json, path: str | None) -> Json:
        if claim := self._spec.trial.claim_name:
            output = {"name": _claim_volume(pod, claim), "subPath": path}
        else:
            output = {"name": add_volume(pod, "sweepjob-outputs", emptyDir={})}
        trainer["volumeMounts"].append(mount := output | {"mountPath": OUTPUT_DIR})
        return mount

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


def _mount_parent(pod: Json, trainer: Json, source: ResumeSource, folder: str) -> None:
    """The output folder of the trial that another resumes."""
    if source.claim_name is None:
        advice = f"{source.trial} has no files on a claim to resume from"
        raise ManifestError(("spec.warmStart.resumeTrials", advice))
    volume = _claim_volume(pod, source.claim_name)
    trainer["volumeMounts"].append({"name": volume, "subPath": source.outputs, "mountPath": folder, "readOnly": True})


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
