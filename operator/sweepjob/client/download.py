"""Copies a trial's files off a cluster: from the sweep's vault, or through a pod that mounts the user's claim."""

from contextlib import nullcontext
from pathlib import Path

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.outputs import DEFAULT_KEEP, Outputs, OutputsStatus
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client import vault
from sweepjob.client.connection import Connection
from sweepjob.client.executing import CommandError, execute
from sweepjob.client.unpacking import unpack
from sweepjob.client.visiting import LIFE_SECONDS, visiting
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.files import copying
from sweepjob.files.parcel import as_file
from sweepjob.launch.commands import Trainer
from sweepjob.values.plain import only

_MOUNT = "/outputs"
_CONTAINER = "download"
_UNPRIVILEGED = 65532
_MOST_NAMED = 10


def download_folder(connection: Connection, sweep: SweepJob, trial: SweepTrial, destination: Path) -> None:
    """Raises NotFoundError if the trial has no files."""
    with vault.reached(connection, sweep) if not sweep.spec.trial.claim_name else nullcontext() as stored:
        if stored:
            is_there = stored.download(folder_of(trial), destination)
        else:
            # A sweep that was restored after its end has its own claim, but no vault.
            claim = sweep.claim_name
            is_there = claim is not None and _read_claim(connection, sweep, trial, claim, destination)
    if not is_there:
        raise NotFoundError(f"the trial {trial.metadata.name} has no files: {why_no_files(sweep, trial)}")


def why_no_files(sweep: SweepJob, trial: SweepTrial) -> str:
    wanted, status = sweep.spec.trial.outputs or Outputs(), sweep.status.outputs or OutputsStatus()
    keep, kept = DEFAULT_KEEP if wanted.keep is None else wanted.keep, status.trials
    if keep == 0:
        return "trial.outputs.keep is 0"
    if not trial.status.phase.finished:
        return f"it is {trial.status.phase.lower()}, and none have been saved yet"
    if kept and trial.spec.index in kept:
        return "they were saved, but the sweep's vault no longer has them"
    best = sweep.status.best_trial
    if kept and len(kept) >= keep and not (best and best.name == trial.metadata.name):
        named = ", ".join(map(str, sorted(kept)[:_MOST_NAMED])) + (" and more" if kept[_MOST_NAMED:] else "")
        advice = "`sweepjob rerun` trains it again"
        return f"only the best {keep} that wrote any keep theirs (trial.outputs.keep), which are {named}. {advice}"
    places = ", ".join(f"./{path}" for path in wanted.kept_paths)
    return status.message or f"it wrote none to {places} or $SWEEP_OUTPUT_DIR. trial.outputs.paths names more places"


def folder_of(trial: SweepTrial) -> str:
    return names.folder_name(trial.metadata.name, trial.status.discarded_attempts or 0)


def _read_claim(connection: Connection, sweep: SweepJob, trial: SweepTrial, claim: str, destination: Path) -> bool:
    if trial.status.outputs is None:
        raise SweepError(f"the trial {trial.metadata.name} has no output folder: it has not started, or ran elsewhere")
    kept = sweep.status.outputs and sweep.status.outputs.trials
    may_be_pruned = kept is not None and trial.spec.index not in kept
    if may_be_pruned and sweep.status.phase.finished:
        return False
    pod = _reader_pod(sweep, claim, trial.status.outputs)
    own = pod["spec"]["securityContext"]
    restricted = own | {"runAsNonRoot": True, "runAsUser": own.get("runAsUser") or _UNPRIVILEGED}
    try:
        _copy(connection, sweep, pod | {"spec": pod["spec"] | {"securityContext": restricted}}, destination)
    except CommandError as error:
        if own.get("runAsUser") or "Permission denied" not in str(error):
            raise
        # Some libraries save models for their owner alone. The namespace has admitted that user for the trainer.
        _copy(connection, sweep, pod, destination)
    (destination / copying.RECORD).unlink(missing_ok=True)
    return not may_be_pruned or any(destination.iterdir())


def _copy(connection: Connection, sweep: SweepJob, pod: Json, destination: Path) -> None:
    failure = "tar, in the trial's image, could not pack the folder"
    command = ["tar", "-C", _MOUNT, "-cf", "-", "."]
    with visiting(connection, sweep, pod) as name, execute(connection, name, _CONTAINER, command, failure) as output:
        unpack(as_file(output), destination)


def _reader_pod(sweep: SweepJob, claim: str, folder: str) -> Json:
    """Has the trainer's image and user, which the cluster is known to accept, and no privileges."""
    trainer = Trainer.find(sweep.spec.trial)
    identity = trainer.pod.get("securityContext", {}) | trainer.container.get("securityContext", {})
    container = {
        "name": _CONTAINER,
        **only(trainer.container, "image", "imagePullPolicy"),
        "command": ["sleep", str(LIFE_SECONDS)],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "128Mi"}},
        "volumeMounts": [{"name": "outputs", "mountPath": _MOUNT, "subPath": folder, "readOnly": True}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "spec": {
            **only(trainer.pod, "imagePullSecrets", "serviceAccountName", "tolerations"),
            "automountServiceAccountToken": False,
            "securityContext": {
                **only(identity, "runAsUser", "runAsGroup", "runAsNonRoot", "fsGroup", "supplementalGroups"),
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [{"name": "outputs", "persistentVolumeClaim": {"claimName": claim, "readOnly": True}}],
        },
    }
