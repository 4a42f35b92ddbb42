"""Sends a sweep, and perhaps its code, to a cluster."""

import base64
import copy
import re
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.client.checking import image_problems
from sweepjob.client.cluster import ClusterSweep
from sweepjob.client.code import pack
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.client.scope import Scope
from sweepjob.errors import ManifestError, SweepError
from sweepjob.manifest.admission import check_new_sweep, has_started
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep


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
    if not (existing and has_started(SweepStatus.model_validate(existing.get("status", {})))):
        check_new_sweep(job.spec, on_cluster=True)
    spec = copy.deepcopy(manifest["spec"])
    if shipped := existing and existing["spec"]["trial"].get("code"):
        spec["trial"].setdefault("code", shipped)
    elif archive:
        spec["trial"]["code"] = new_code(name)
    if archive:
        _is_shipped(connection, name, spec, archive)

    metadata = {key: value for key, value in manifest["metadata"].items() if key in ("name", "labels")}
    if annotations := names.users_annotations(job.metadata.annotations):
        metadata["annotations"] = annotations
    applied = _apply(connection, {"apiVersion": job.api_version, "kind": job.kind, "metadata": metadata, "spec": spec})
    sweep = ClusterSweep(connection, name)
    try:
        if archive:
            ship(connection, applied, archive)
    except SweepError, KeyboardInterrupt:
        if not existing:  # Its trials would wait for the code for ever.
            with suppress(SweepError):
                sweep.delete()
        raise
    return sweep


def archive_of(folder: Path) -> str:
    return base64.b64encode(pack(folder)).decode()


def new_code(sweep_name: str) -> Json:
    """Random, so that it cannot be that of a deleted sweep's ConfigMap which has yet to be collected."""
    return {"configMapName": f"{sweep_name}-code-{token_hex(3)}"}


def ship(connection: Connection, sweep: Json, archive: str) -> None:
    if not _is_shipped(connection, sweep["metadata"]["name"], sweep["spec"], archive):
        connection.request("POST", connection.path("configmaps"), _config_map(sweep, archive))


def shipped_code(connection: Connection, job: SweepJob) -> str | None:
    """The archive that the sweep's trials start in, if they have one."""
    if job.spec.trial.code is None:
        return None
    name = job.spec.trial.code.config_map_name
    if archive := _archive_in(connection.request("GET", connection.path("configmaps", name))):
        return archive
    raise SweepError(f"the ConfigMap {name} holds no {names.CODE_ARCHIVE_KEY}")


def _is_shipped(connection: Connection, name: str, spec: Json, archive: str) -> bool:
    """Raises SweepError if other code is."""
    stored = connection.find("configmaps", spec["trial"]["code"]["configMapName"])
    if stored and _archive_in(stored) != archive:
        raise SweepError(
            f"the sweep {name!r} has other code, and its trials must stay comparable: "
            "give the sweep a new name, or leave out --code to edit only its manifest"
        )
    return bool(stored)


def _archive_in(config_map: Json) -> str | None:
    archive: str | None = config_map.get("binaryData", {}).get(names.CODE_ARCHIVE_KEY)
    return archive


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
