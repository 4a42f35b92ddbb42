"""The names, labels and annotations that tie a sweep to its trials, Jobs and pods."""

import hashlib
import re

GROUP = "sweepjob.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

SWEEP_LABEL = f"{GROUP}/sweep"
SWEEP_UID_LABEL = f"{GROUP}/sweep-uid"
TRIAL_LABEL = f"{GROUP}/trial"
INDEX_LABEL = f"{GROUP}/index"
ATTEMPT_LABEL = f"{GROUP}/attempt"
WORKER_LABEL = f"{GROUP}/worker"
VAULT_LABEL = f"{GROUP}/vault"

REPORTS_ANNOTATION = f"{GROUP}/reports"
STORED_ANNOTATION = f"{GROUP}/stored"
SIZE_ANNOTATION = f"{GROUP}/size"
RANK_ANNOTATION = "batch.kubernetes.io/job-completion-index"
IDENTITY_ANNOTATION = f"{GROUP}/identity"
IMPORTED_STATUS_ANNOTATION = f"{GROUP}/imported-status"
ACCEPT_LOSSES_ANNOTATION = f"{GROUP}/accept-losses"
LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"
IMPORT_PREFIX = "import-"
"""Begins what stands for the uid in the identity of a sweep that is being imported."""

NOT_BACKED_UP = {"velero.io/exclude-from-backup": "true"}
"""Labels for what the operator makes anew. A restored Job or pod would train with nobody to hear it."""
KEEP_STATUS = {"velero.io/restore-status": "true"}
"""Annotations for sweeps and trials, whose results are their status."""

SIDECAR_CONTAINER = "sweepjob-sidecar"
CODE_ARCHIVE_KEY = "code.tar.gz"

# Leaves room for the fingerprint, index, attempt and node rank within a host name's 63 characters.
_STEM_LENGTH = 38


def fingerprint(sweep_uid: str) -> str:
    """Tells apart sweeps whose names start alike, and a sweep from an earlier one of the same name."""
    return hashlib.sha256(sweep_uid.encode()).hexdigest()[:6]


def owned_by(sweep_name: str, sweep_uid: str | None, name: str) -> dict[str, object]:
    """The metadata of an object that is deleted with the sweep."""
    owner = {"apiVersion": API_VERSION, "kind": "SweepJob", "name": sweep_name, "uid": sweep_uid, "controller": True}
    return {"name": name, "labels": {SWEEP_LABEL: sweep_name, SWEEP_UID_LABEL: sweep_uid}, "ownerReferences": [owner]}


def users_annotations(annotations: dict[str, str] | None) -> dict[str, str]:
    """Those that a copy of a sweep may have. The others would tie it to the original's trials."""
    ties = {IDENTITY_ANNOTATION, IMPORTED_STATUS_ANNOTATION, ACCEPT_LOSSES_ANNOTATION, LAST_APPLIED_ANNOTATION}
    return {key: value for key, value in (annotations or {}).items() if key not in ties}


def trial_name(sweep_name: str, origin: str, index: int) -> str:
    stem = sweep_name[:_STEM_LENGTH].replace(".", "-").rstrip("-")
    return f"{stem}-{fingerprint(origin)}-{index}"


def worker_name(sweep_name: str, origin: str, number: int) -> str:
    return f"{trial_name(sweep_name, origin, 0).removesuffix('0')}w{number}"


def vault_name(sweep_name: str, origin: str) -> str:
    return f"{trial_name(sweep_name, origin, 0).removesuffix('0')}files"


def folder_name(trial: str, discarded_attempts: int) -> str:
    """A retried trial gets a new folder, so that it starts with no files."""
    return f"{trial}-attempt-{discarded_attempts + 1}" if discarded_attempts else trial


def folder_index(sweep_name: str, origin: str, folder: str) -> int | None:
    """The index of the trial whose folder that is, or was. None if it is none of this sweep's."""
    prefix = re.escape(trial_name(sweep_name, origin, 0).removesuffix("0"))
    found = re.fullmatch(rf"{prefix}(0|[1-9][0-9]{{0,8}})(-attempt-[0-9]+)?", folder)
    return int(found[1]) if found else None


def trial_index(name: str) -> int:
    return int(name.rpartition("-")[2])


def job_name(trial: str, attempt: int) -> str:
    return f"{trial}-{attempt}"
