"""Sends a sweep, and perhaps its code, to a cluster."""

import base64
import copy
import re
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepStatus
from sweepjob.client.checking import image_problems
from sweepjob.client.cluster import ClusterSweep
from sweepjob.client.code import pack
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.client.scope import Scope
from sweepjob.errors import ManifestError, NotFoundError, SweepError
from sweepjob.manifest.admission import check_new_sweep, has_started
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep


def submit(manifest: Json, scope: Scope, code: Path | None = None) -> ClusterSweep:
    """Creates the sweep or, like `kubectl apply`, edits the one of that name."""
    job = parse_sweep(manifest, complete=True)
    check_sweep(job)
    if problems := image_problems(job.spec):
        raise ManifestError(*problems)
    name, namespace = job.metadata.name, job.metadata.namespace
    if namespace and scope.namespace not in (None, namespace):
        raise ManifestError(("metadata.namespace", f"is {namespace}, but -n names {scope.namespace}: remove one"))
    archive = base64.b64encode(pack(code)).decode() if code else None
    connection = Connection(scope)
    connection = connection.within(namespace or connection.namespace)

    existing = _get(connection, "sweepjobs", name)
    if not (existing and has_started(SweepStatus.model_validate(existing.get("status", {})))):
        check_new_sweep(job.spec, on_cluster=True)
    spec = copy.deepcopy(manifest["spec"])
    if shipped := existing and existing["spec"]["trial"].get("code"):
        spec["trial"].setdefault("code", shipped)
    elif archive:
        # Random, so that it cannot be that of a deleted sweep's ConfigMap which has yet to be collected.
        spec["trial"]["code"] = {"configMapName": f"{name}-code-{token_hex(3)}"}
    stored = _get(connection, "configmaps", spec["trial"]["code"]["configMapName"]) if archive else None
    if stored and stored.get("binaryData", {}).get(names.CODE_ARCHIVE_KEY) != archive:
        raise SweepError(
            f"the sweep {name!r} has other code, and its trials must stay comparable: "
            "give the sweep a new name, or leave out --code to edit only its manifest"
        )

    metadata = {key: value for key, value in manifest["metadata"].items() if key in ("name", "labels", "annotations")}
    applied = _apply(connection, {"apiVersion": job.api_version, "kind": job.kind, "metadata": metadata, "spec": spec})
    sweep = ClusterSweep(connection, name)
    try:
        if archive and not stored:
            connection.request("POST", connection.path("configmaps"), _config_map(applied, archive))
    except SweepError, KeyboardInterrupt:
        if not existing:  # Its trials would wait for the code for ever.
            with suppress(SweepError):
                sweep.delete()
        raise
    return sweep


def _get(connection: Connection, resource: str, name: str) -> Json:
    with suppress(NotFoundError):
        return connection.request("GET", connection.path(resource, name))
    return None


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


def _config_map(sweep: Json, archive: str) -> Json:
    name = sweep["spec"]["trial"]["code"]["configMapName"]
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": names.owned_by(sweep["metadata"]["name"], sweep["metadata"]["uid"], name),
        "immutable": True,
        "binaryData": {names.CODE_ARCHIVE_KEY: archive},
    }
