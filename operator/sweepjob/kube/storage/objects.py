"""Builds a sweep's own claim, and the Job of its vault."""

import copy
import hashlib
import json

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.outputs import DEFAULT_SIZE
from sweepjob.api.sweep import SweepJob
from sweepjob.kube.cluster.views import TEMPLATE_ANNOTATION
from sweepjob.kube.pod.keeping import Keeping, Place
from sweepjob.kube.pod.sidecar import add_token, helper_container
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.kube.settings import Settings
from sweepjob.launch.commands import Trainer
from sweepjob.launch.launcher import escape
from sweepjob.launch.orders import varying_variables
from sweepjob.sidecar.config import CREDENTIALS_FOLDER
from sweepjob.values.plain import only

_MOUNT = "/sweepjob/files"
_RESTARTS = 10**6
_IDENTITY_VOLUMES = frozenset({"secret", "configMap", "projected"})
_IDENTITY_LABELS = ("azure.workload.identity/use",)


def claim(job: SweepJob, keeping: Keeping, settings: Settings) -> Json:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": keeping.outputs.size or DEFAULT_SIZE}},
    }
    storage_class = {"storageClassName": settings.storage_class} if settings.storage_class else {}
    return {"metadata": _metadata(job), "spec": spec | storage_class}


def vault(job: SweepJob, keeping: Keeping, settings: Settings) -> Json:
    """Raises ManifestError. Unless it shares the user's claim, it has no tolerations, and keeps no GPU node up."""
    metadata, trainer = _metadata(job), Trainer.find(job.spec.trial)
    root = keeping.outputs.uri.rstrip("/") if keeping.outputs.uri else _MOUNT
    command = ["python", "-I", "-m", "sweepjob.vault", "serve", escape(f"{root}/{job.metadata.name}")]
    command += [
        "--operator",
        settings.reports_url,
        "--credentials",
        CREDENTIALS_FOLDER,
        "--sweep",
        job.metadata.uid or "",
    ]
    command += [] if keeping.keep is None else ["--prunes"]
    is_bucket = keeping.place is Place.BUCKET
    container = helper_container("vault", command, trainer.pod, trainer.container, settings.sidecar, not is_bucket)
    pod: Json = {"restartPolicy": "OnFailure", "containers": [container]}
    container["resources"] = settings.vault_resources
    container["volumeMounts"] = [{"name": add_token(pod), "mountPath": CREDENTIALS_FOLDER, "readOnly": True}]
    pod["imagePullSecrets"] = [{"name": secret} for secret in settings.sidecar_pull_secrets]
    labels = metadata["labels"] | names.NOT_BACKED_UP | {names.VAULT_LABEL: "true"}
    if is_bucket:
        _lend_identity(trainer, pod, container)
        theirs = (job.spec.trial.template or {}).get("metadata", {}).get("labels", {})
        pod_labels = labels | only(theirs, *_IDENTITY_LABELS)
    else:
        _mount_claim(keeping, keeping.outputs.claim_name or metadata["name"], trainer, pod, container)
        pod_labels = labels
    # Two vaults must never write at once.
    spec = {"backoffLimit": _RESTARTS, "podReplacementPolicy": "Failed"}
    template = {"metadata": {"labels": pod_labels}, "spec": pod}
    digest = hashlib.sha256(json.dumps(template, sort_keys=True).encode()).hexdigest()[:12]
    return {
        "metadata": metadata | {"labels": labels, "annotations": {TEMPLATE_ANNOTATION: digest}},
        "spec": spec | {"template": template},
    }


def _metadata(job: SweepJob) -> Json:
    sweep = job.metadata
    return names.owned_by(sweep.name, sweep.uid, names.vault_name(sweep.name, sweep.origin))


def _mount_claim(keeping: Keeping, name: str, trainer: Trainer, pod: Json, container: Json) -> None:
    volume = add_volume(pod, "sweepjob-files", persistentVolumeClaim={"claimName": name})
    container["volumeMounts"].append({"name": volume, "mountPath": _MOUNT})
    pod["automountServiceAccountToken"] = False
    pod["securityContext"] = only(trainer.pod.get("securityContext", {}), "fsGroup", "supplementalGroups")
    if keeping.place is Place.USERS_CLAIM:
        # A disk that only one node can mount must stay where the trials are.
        pod |= only(trainer.pod, "nodeName", "nodeSelector", "affinity", "tolerations")
    # The kubelet hands a volume's files to this group, which must not happen to the user's own.
    if keeping.place is Place.OWN_CLAIM and (user := container["securityContext"]["runAsUser"]):
        pod["securityContext"] = {"fsGroup": user, "fsGroupChangePolicy": "OnRootMismatch"} | pod["securityContext"]


def _lend_identity(trainer: Trainer, pod: Json, container: Json) -> None:
    """All the ways in which a pod can be given a cloud's credentials."""
    pod |= only(trainer.pod, "serviceAccountName", "serviceAccount")
    varying = varying_variables(trainer.container)
    container["envFrom"] = trainer.container.get("envFrom", [])
    # The trainer's own paths and libraries are not in our image.
    container["env"] = [
        variable
        for variable in trainer.container.get("env", ())
        if not (variable["name"] in (*varying, "PATH") or variable["name"].startswith("LD_"))
    ]
    volumes = {each["name"]: each for each in trainer.pod.get("volumes", ()) if _IDENTITY_VOLUMES & each.keys()}
    pod["volumes"] += copy.deepcopy(list(volumes.values()))
    container["volumeMounts"] += [
        mount
        for mount in trainer.container.get("volumeMounts", ())
        if mount["name"] in volumes and "subPathExpr" not in mount
    ]
