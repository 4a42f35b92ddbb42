"""Gives a sweep that was restored or imported its trials back, before anything is decided about it.

A backup tool creates the sweep before its trials, gives each a new uid, and writes a status, if at all, some time
after its object. So the sweep waits until the trials that its status counts are all there. Every step can be repeated.
"""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Identity
from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.engine.records import trial_labels
from sweepjob.engine.relocation import has_trainer, last_sign_of_life, status_as_left, trial_as_left
from sweepjob.kube.cluster.server import PODS, TRIALS, ApiServer
from sweepjob.kube.kinds import KIND
from sweepjob.kube.logs.housekeeping import adopt_logs
from sweepjob.kube.sweeps.waiting import NotYetError
from sweepjob.manifest.admission import has_started
from sweepjob.manifest.parsing import parse_sweep

_CALLS_AT_ONCE = 8
_QUIET_SECONDS = 3
"""A backup may hold trials that are newer than the sweep's status. They are taken to come within this time."""
_HELP = "See docs/moving.md#a-restore-that-waits."


@dataclass
class _Census:
    counted: int = 0
    """How many of the trials that the sweep's status counts are there."""
    finished: int = 0
    last_alive: float = 0
    has_changed: bool = False
    has_trainers: bool = False


class Arrival:
    def __init__(self, api: ApiServer) -> None:
        self._api = api.share(_CALLS_AT_ONCE)
        self._changed_at = time.time()
        self._has_said_so = False

    async def receive(self, body: Json) -> SweepStatus:
        """Gives the status to go on from, once the trials are the sweep's own. Raises NotYetError until then."""
        job = parse_sweep(body)
        identity = job.metadata.identity
        assert identity is not None
        is_import = identity.uid.startswith(names.IMPORT_PREFIX)
        if not is_import:
            await self._remove_workloads(job, identity)
        job = job.model_copy(update={"status": _status(job, identity, is_import)})
        if is_import and not self._has_said_so:  # What follows takes minutes in a large sweep.
            self._has_said_so = True
            raise NotYetError(SweepReason.IMPORTING, "The operator is storing the trials' results.")
        census = await self._take_trials(job, identity, is_import)
        if not is_import:
            self._check(job, census)
        if census.has_trainers:
            await self._take_trials(job, identity, is_import, left_at=census.last_alive)
        if not is_import:
            await adopt_logs(self._api, job.metadata, identity)
        # The sweep was created at generation 1, so an edit since then is still to be acted on.
        update = {"origin": identity.origin, "observed_generation": 1}
        return status_as_left(job.status, census.last_alive).model_copy(update=update)

    def _check(self, job: SweepJob, census: _Census) -> None:
        counts, now = job.status.trials, time.time()
        self._changed_at = now if census.has_changed else self._changed_at
        # A cancelled trial may have been taken up again since the status was written.
        finished = counts.succeeded + counts.stopped + counts.failed
        if (job.metadata.annotations or {}).get(names.ACCEPT_LOSSES_ANNOTATION) != "true":
            if census.counted < counts.total:
                raise NotYetError(SweepReason.RESTORING, f"{census.counted} of {counts.total} trials are back. {_HELP}")
            if census.finished < finished:
                lack = f"{finished - census.finished} finished trials have come back without their status"
                raise NotYetError(SweepReason.RESTORING, f"{lack}. {_HELP}")
        if now < self._changed_at + _QUIET_SECONDS:
            raise NotYetError(SweepReason.RESTORING, "Waiting for any further trials.")

    async def _remove_workloads(self, job: SweepJob, identity: Identity) -> None:
        """Those of the original, if the backup had them. They would train again with nobody to hear them."""
        namespace = job.metadata.namespace
        selector = f"{names.SWEEP_LABEL}={identity.name},{names.SWEEP_UID_LABEL}={identity.uid}"
        for resource in (KIND.resource, PODS):
            async for page in self._api.pages(resource.path(namespace), metadata_only=True, labelSelector=selector):
                for metadata in (item["metadata"] for item in page.items):
                    await self._api.delete(resource.path(namespace, metadata["name"]), metadata["uid"])

    async def _take_trials(
        self, job: SweepJob, identity: Identity, is_import: bool, left_at: float | None = None
    ) -> _Census:
        """With `left_at`, also stops the clocks of those that were running."""
        census, path = _Census(), TRIALS.path(job.metadata.namespace)
        selector = f"{names.SWEEP_LABEL}={identity.name}"
        async for page in self._api.pages(path, metadata_only=False, labelSelector=selector):
            own = (body for body in page.items if _is_named(identity, body) and (not is_import or _is_owned(job, body)))
            taken = (self._take_trial(job, body, census, left_at) for body in own)
            for error in filter(None, await asyncio.gather(*taken, return_exceptions=True)):
                raise error
        return census

    async def _take_trial(self, job: SweepJob, body: Json, census: _Census, left_at: float | None) -> None:
        metadata, stored = body["metadata"], SweepTrial.model_validate(body)
        # Until it is first written, a status holds only its phase.
        carried = None if "attempt" in body["status"] else _carried_status(metadata.get("annotations", {}))
        trial = SweepTrial.model_validate(body | {"status": carried}) if carried else stored
        if left_at is not None:
            trial = trial_as_left(job, trial, left_at)
        if trial.status != stored.status:
            patch = [
                {"op": "test", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]},
                {"op": "add", "path": "/status", "value": trial.status.to_dict()},
            ]
            await self._api.patch(TRIALS.path(metadata["namespace"], metadata["name"], "status"), patch)
        if metadata["labels"].get(names.SWEEP_UID_LABEL) != job.metadata.uid:
            await self._api.patch(TRIALS.path(metadata["namespace"], metadata["name"]), _adoption(job, trial))
            census.has_changed = True
        census.counted += trial.spec.index < job.status.trials.total
        census.finished += trial.status.phase.finished and trial.status.phase is not TrialPhase.CANCELLED
        census.last_alive = max(census.last_alive, last_sign_of_life(trial))
        census.has_trainers |= has_trainer(trial)


def _status(job: SweepJob, identity: Identity, is_import: bool) -> SweepStatus:
    if has_started(job.status):
        return job.status
    with suppress(ValueError):
        if has_started(status := SweepStatus.model_validate(_carried_status(job.metadata.annotations or {}, identity))):
            return status
    if is_import:
        advice = "If it was interrupted, run it again or delete the sweep."
        raise NotYetError(SweepReason.IMPORTING, f"`sweepjob import` has yet to send all of the sweep. {advice}")
    advice = f"To run it afresh, remove its annotation {names.IDENTITY_ANNOTATION}."
    raise NotYetError(SweepReason.RESTORING, f"This copy of a sweep has come without its status. {advice} {_HELP}")


def _carried_status(annotations: dict[str, str], identity: Identity | None = None) -> Json:
    """The API server drops the status of a new object, but `kubectl apply` keeps all it was given in an annotation."""
    with suppress(KeyError, TypeError, ValueError):
        if imported := annotations.get(names.IMPORTED_STATUS_ANNOTATION):
            return json.loads(imported)
        applied = json.loads(annotations[names.LAST_APPLIED_ANNOTATION])
        # Otherwise it is left from an earlier restore.
        if identity is None or applied["metadata"]["annotations"][names.IDENTITY_ANNOTATION] == str(identity):
            return applied["status"]
    return None


def _is_named(identity: Identity, trial: Json) -> bool:
    return bool(trial["metadata"]["name"] == names.trial_name(identity.name, identity.origin, trial["spec"]["index"]))


def _is_owned(job: SweepJob, trial: Json) -> bool:
    return any(owner["uid"] == job.metadata.uid for owner in trial["metadata"].get("ownerReferences", ()))


def _adoption(job: SweepJob, trial: SweepTrial) -> dict[str, Json]:
    name, sweep = trial.metadata.name, job.metadata
    spent = dict.fromkeys((names.IMPORTED_STATUS_ANNOTATION, names.LAST_APPLIED_ANNOTATION))
    ties = {"labels": trial_labels(name, trial.spec.index, sweep), "annotations": spent | names.KEEP_STATUS}
    return {"metadata": names.owned_by(sweep.name, sweep.uid, name) | ties}
