"""Hands an imported sweep to the operator, which alone may write results.

The sweep is created as one that is arriving, and so runs nothing. Each trial follows, with its status in an
annotation. The sweep's own status comes last, and is the operator's signal to take it all in.
"""

import json
import logging
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from itertools import batched

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Identity, Metadata
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client import shipping
from sweepjob.client.checking import image_problems
from sweepjob.client.cluster import ClusterSweep
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.client.handle import patiently
from sweepjob.errors import ManifestError, SweepError
from sweepjob.manifest.admission import cluster_problems

_log = logging.getLogger(__name__)

_CALLS_AT_ONCE = 4
_BATCH_SIZE = 100
_WAIT_SECONDS = 60
_WAIT_SECONDS_PER_TRIAL = 0.2
_STEERING = {"suspend", "retry"}
"""These are set as their commands do, so that a later `submit` leaves them."""


def upload(
    connection: Connection, job: SweepJob, trials: Iterable[SweepTrial], archive: str | None, checksum: str
) -> ClusterSweep:
    """Called again with the same export, it finishes what was interrupted."""
    name = job.metadata.name
    _check(job, archive)
    _check_rights(connection, name)
    identity = Identity(name, f"{names.IMPORT_PREFIX}{checksum[:32]}", job.metadata.origin)
    sweep = _begin(connection, _manifest(job, identity, archive), identity)
    if archive:
        shipping.ship(connection, sweep["metadata"], sweep["spec"]["trial"]["code"], archive)
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        for batch in batched(trials, _BATCH_SIZE, strict=False):
            list(pool.map(lambda trial: patiently(partial(_create_trial, connection, sweep, trial)), batch))
    for parent in job.status.parents or ():
        if not job.status.phase.finished and not connection.find("sweepjobs", parent):
            _log.warning("its parent %s is not in this namespace, so the sweep goes on without it", parent)
    metadata = {"uid": sweep["metadata"]["uid"], "annotations": _carrying(job)}
    last_step = {"metadata": metadata, "spec": job.spec.model_dump(include=_STEERING, exclude_none=True)}
    patiently(partial(connection.request, "PATCH", connection.path("sweepjobs", name), last_step))
    return _taken_in(ClusterSweep(connection, name), _WAIT_SECONDS + _WAIT_SECONDS_PER_TRIAL * job.status.trials.total)


def _check(job: SweepJob, archive: str | None) -> None:
    problems = [(path, f"{advice}: add --image") for path, advice in image_problems(job.spec)]
    problems += cluster_problems(job.spec)
    if job.spec.trial.code and not archive:
        problems.append(("spec.trial.code", "the export lacks the code that trials start in: add --code"))
    if problems and not job.status.phase.finished:
        raise ManifestError(*problems)
    for path, advice in problems:
        _log.warning("the sweep can be read and learned from, but not continued as it is. %s: %s", path, advice)


def _check_rights(connection: Connection, name: str) -> None:
    """Before anything is made, as submitting a sweep does not take this right."""
    probe = {"apiVersion": names.API_VERSION, "kind": "SweepTrial", "spec": {"index": 0, "parameters": {}}}
    connection.request(
        "POST", connection.path("sweeptrials"), probe | {"metadata": {"generateName": name}}, dryRun="All"
    )


def _manifest(job: SweepJob, identity: Identity, archive: str | None) -> Json:
    spec = job.spec.to_dict()
    for field in _STEERING:
        spec.pop(field, None)
    if archive:
        spec["trial"]["code"] = shipping.new_code(identity.name, archive)
    annotations = (job.metadata.annotations or {}) | {names.IDENTITY_ANNOTATION: str(identity)}
    metadata = {"name": identity.name, "labels": job.metadata.labels or {}, "annotations": annotations}
    return {"apiVersion": job.api_version, "kind": job.kind, "metadata": metadata, "spec": spec}


def _begin(connection: Connection, manifest: Json, identity: Identity) -> Json:
    place = f"namespace {connection.namespace}"
    if (existing := connection.find("sweepjobs", identity.name)) is None:
        _check_release(connection, manifest)
        return connection.apply(connection.path("sweepjobs", identity.name), manifest)
    if Metadata.model_validate(existing["metadata"]).identity != identity:
        raise SweepError(f"{place} already has a sweep {identity.name!r}: choose another name with --name")
    if _options(existing["spec"]) != _options(manifest["spec"]):
        raise SweepError(
            f"an import of {identity.name!r} into {place} was begun with other options: "
            f"give the same ones, or `sweepjob delete {identity.name} --cluster` first"
        )
    return existing


def _check_release(connection: Connection, manifest: Json) -> None:
    """An operator that knows no `status.origin` would take the sweep for a new one, and run it from the start."""
    probe = manifest | {"status": {"origin": ""}}
    try:
        connection.request("POST", connection.path("sweepjobs"), probe, dryRun="All", fieldValidation="Strict")
    except RefusedError as error:
        if "unknown field" not in str(error):
            raise
        raise SweepError(f"the cluster has an earlier release of SweepJob: upgrade its chart ({error})") from None


def _options(spec: Json) -> tuple[object, ...]:
    images = [container.get("image") for container in spec["trial"]["template"]["spec"]["containers"]]
    return "code" in spec["trial"], images


def _create_trial(connection: Connection, sweep: Json, trial: SweepTrial) -> None:
    name, owner = trial.metadata.name, sweep["metadata"]
    # Without the label of its sweep's uid, nothing takes it for one of the sweep's trials yet.
    labels = {names.SWEEP_LABEL: owner["name"]}
    metadata = names.owned_by(owner["name"], owner["uid"], name) | {"labels": labels, "annotations": _carrying(trial)}
    body = {"apiVersion": trial.api_version, "kind": trial.kind, "metadata": metadata, "spec": trial.spec.to_dict()}
    give_up_at = time.monotonic() + _WAIT_SECONDS
    while not _create(connection, body):
        found = connection.find("sweeptrials", name)
        owners = found and found["metadata"].get("ownerReferences")
        if owners == metadata["ownerReferences"]:
            return
        # The trials of a deleted sweep linger for a while.
        if (found and not owners) or time.monotonic() > give_up_at:
            raise SweepError(f"another sweep's trial has the name {name}: delete it, or choose another with --name")
        time.sleep(0.5)


def _create(connection: Connection, trial: Json) -> bool:
    try:
        connection.request("POST", connection.path("sweeptrials"), trial)
    except RefusedError as error:
        if error.code != HTTPStatus.CONFLICT:
            raise
        return False
    return True


def _carrying(resource: SweepJob | SweepTrial) -> dict[str, str]:
    return {names.IMPORTED_STATUS_ANNOTATION: json.dumps(resource.status.to_dict(), separators=(",", ":"))}


def _taken_in(sweep: ClusterSweep, patience: float) -> ClusterSweep:
    give_up_at = time.monotonic() + patience
    while (job := patiently(sweep.sweep)).metadata.is_arriving:
        if time.monotonic() > give_up_at:
            cause = job.status.message or "Check that it runs, and watches this namespace."
            raise SweepError(
                f"all of {sweep.name!r} is on the cluster, but the operator has yet to take it in. {cause}"
            )
        time.sleep(0.2)
    return sweep
