"""Sends a sweep, and perhaps its code, to a cluster."""

import copy
import logging
import re
from contextlib import suppress
from pathlib import Path

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.client.checking import image_problems
from sweepjob.client.cluster import ClusterSweep
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.client.scope import Scope
from sweepjob.client.shipping import archive_of, new_code, ship, update
from sweepjob.errors import ManifestError, SweepError
from sweepjob.manifest.admission import check_new_sweep, has_started
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.search.fitting import digest

_log = logging.getLogger(__name__)


def submit(manifest: Json, scope: Scope, code: Path | None = None) -> ClusterSweep:
    """Creates the sweep or, like `kubectl apply`, edits the one of that name."""
    namespace = checked(manifest)["metadata"].get("namespace")
    if namespace and scope.namespace not in (None, namespace):
        raise ManifestError(("metadata.namespace", f"is {namespace}, but -n names {scope.namespace}: remove one"))
    archive = archive_of(code) if code else None
    connection = Connection(scope)
    return send(connection.within(namespace or connection.namespace), manifest, archive)


def checked(manifest: Json) -> Json:
    job = parse_sweep(manifest, complete=True)
    check_sweep(job)
    if problems := image_problems(job.spec):
        raise ManifestError(*problems)
    return manifest


def send(connection: Connection, manifest: Json, archive: str | None) -> ClusterSweep:
    job = parse_sweep(manifest)
    name = job.metadata.name
    existing = connection.find("sweepjobs", name)
    if existing and Metadata.model_validate(existing["metadata"]).is_arriving:
        raise SweepError(f"the sweep {name!r} is still being imported or restored: finish that, or delete the sweep")
    if not (existing and _is_admitted(existing, job)):
        check_new_sweep(job.spec, on_cluster=True)
    spec = copy.deepcopy(manifest["spec"])
    if archive:
        # For a sweep that runs, the code is there before any trial is told of it.
        spec["trial"]["code"] = update(connection, existing, archive) if existing else new_code(name, archive)
    elif shipped := existing and existing["spec"]["trial"].get("code"):
        spec["trial"].setdefault("code", shipped)

    metadata = {key: value for key, value in manifest["metadata"].items() if key in ("name", "labels")}
    if annotations := names.users_annotations(job.metadata.annotations):
        metadata["annotations"] = annotations
    applied = _apply(connection, {"apiVersion": job.api_version, "kind": job.kind, "metadata": metadata, "spec": spec})
    sweep = ClusterSweep(connection, name)
    try:
        if archive and not existing:
            ship(connection, applied["metadata"], spec["trial"]["code"], archive)
    except SweepError, KeyboardInterrupt:
        with suppress(SweepError):  # Its trials would wait for the code for ever.
            sweep.delete()
        raise
    has_new_code = existing and spec["trial"].get("code") != existing["spec"]["trial"].get("code")
    if has_new_code and (failed := SweepStatus.model_validate(existing.get("status", {})).trials.failed):
        _log.warning(
            "only trials yet to start get the new code. `sweepjob retry %s` adds the %d that failed", name, failed
        )
    return sweep


def _is_admitted(existing: Json, job: SweepJob) -> bool:
    """The sweep has started, with this search space."""
    with suppress(ManifestError):
        stored = parse_sweep(existing)
        return has_started(stored.status) and digest(stored.spec.search_space) == digest(job.spec.search_space)
    return False


def _apply(connection: Connection, sweep: Json) -> Json:
    try:
        return connection.apply(connection.path("sweepjobs", sweep["metadata"]["name"]), sweep)
    except RefusedError as error:
        problems = [
            (cause["field"], cause["message"]) for cause in error.causes if cause.get("field", "<nil>") != "<nil>"
        ]
        if not problems:
            raise
        raise ManifestError(
            *((field, re.sub(r'^Invalid value: ("\w+": )?', "", text)) for field, text in problems)
        ) from None
