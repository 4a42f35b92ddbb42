"""Keeps each version of a sweep's code in a ConfigMap of its own, which goes when the sweep does."""

import base64
import hashlib
from pathlib import Path
from secrets import token_hex

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.client.code import pack
from sweepjob.client.connection import Connection
from sweepjob.errors import SweepError
from sweepjob.launch.versions import DIGEST_LENGTH, digest_in


def archive_of(folder: Path) -> str:
    return base64.b64encode(pack(folder)).decode()


def new_code(sweep_name: str, archive: str, sweep_uid: str | None = None) -> Json:
    """The name cannot be that of a deleted sweep's ConfigMap which has yet to be collected."""
    owner = names.fingerprint(sweep_uid) if sweep_uid else token_hex(3)
    return {"configMapName": f"{sweep_name}-code-{owner}-{_digest(archive)}"}


def update(connection: Connection, sweep: Json, archive: str) -> Json:
    """Stores the code for a sweep that exists, and gives the `trial.code` that has its trials start in it."""
    metadata, code = sweep["metadata"], sweep["spec"]["trial"].get("code")
    if not (code and _stands_for(connection, code["configMapName"], archive)):
        code = new_code(metadata["name"], archive, metadata["uid"])
    ship(connection, metadata, code, archive)
    return code


def ship(connection: Connection, sweep_metadata: Json, code: Json, archive: str) -> None:
    name = code["configMapName"]
    if (stored := connection.find("configmaps", name)) is None:
        metadata = names.owned_by(sweep_metadata["name"], sweep_metadata["uid"], name)
        body = {"metadata": metadata, "immutable": True, "binaryData": {names.CODE_ARCHIVE_KEY: archive}}
        connection.request("POST", connection.path("configmaps"), {"apiVersion": "v1", "kind": "ConfigMap"} | body)
    elif _archive_in(stored) != archive:
        raise SweepError(f"the ConfigMap {name} holds other code: give the same --code as before, or delete it")


def shipped_code(connection: Connection, job: SweepJob) -> str | None:
    """The archive that the sweep's trials start in, if they have one."""
    if job.spec.trial.code is None:
        return None
    name = job.spec.trial.code.config_map_name
    if archive := _archive_in(connection.request("GET", connection.path("configmaps", name))):
        return archive
    raise SweepError(f"the ConfigMap {name} holds no {names.CODE_ARCHIVE_KEY}")


def _stands_for(connection: Connection, name: str, archive: str) -> bool:
    if digest := digest_in(name):
        return digest == _digest(archive)
    return _archive_in(connection.find("configmaps", name) or {}) == archive


def _archive_in(config_map: Json) -> str | None:
    archive: str | None = config_map.get("binaryData", {}).get(names.CODE_ARCHIVE_KEY)
    return archive


def _digest(archive: str) -> str:
    return hashlib.sha256(archive.encode()).hexdigest()[:DIGEST_LENGTH]
