"""Reconciles one SweepJob: loads it, keeps its status current, and lets it go when it has finished."""

import time
from collections import deque

from sweepjob.api import names
from sweepjob.api.base import Json, seconds
from sweepjob.api.meta import Identity, Metadata
from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import SweepStatus
from sweepjob.engine.status import refuse
from sweepjob.errors import ManifestError
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.server import SWEEPS, TRIALS, ApiError, Resource
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.kinds import KIND
from sweepjob.kube.sweeps.arrival import Arrival
from sweepjob.kube.sweeps.loading import check_search_edit, load
from sweepjob.kube.sweeps.resync import RESYNC_SECONDS
from sweepjob.kube.sweeps.store import Store
from sweepjob.kube.sweeps.supervisor import Supervisor
from sweepjob.kube.sweeps.waiting import NotYetError, waiting, with_stall
from sweepjob.manifest.parsing import parse_sweep

_STATUS_DELAY = 3
_SUMMARY_DELAY = 0.2
_STALLED_AFTER = 10


def needs_work(body: Json) -> bool:
    return not _is_settled(body) or "ttlAfterFinished" in body["spec"] or _missing_identity(body) is not None


def _missing_identity(body: Json) -> Identity | None:
    """The one that a sweep which has started should carry, unless it does."""
    metadata, status = body["metadata"], body.get("status", {})
    identity = Identity(metadata["name"], metadata["uid"], status.get("origin") or metadata["uid"])
    is_missing = "seed" in status and metadata.get("annotations", {}).get(names.IDENTITY_ANNOTATION) != str(identity)
    return identity if is_missing else None


def _is_settled(body: Json) -> bool:
    """The sweep has finished, and has not been edited since."""
    return SweepStatus.model_validate(body.get("status", {})).has_ended(body["metadata"]["generation"])


class SweepReconciler(Worker):
    def __init__(self, operator: Operator, body: Json) -> None:
        self.metadata = Metadata.model_validate(body["metadata"])
        super().__init__({"namespace": self.metadata.namespace, "sweep": self.metadata.name})
        self._operator = operator
        self._store = Store(operator.api, operator.lister, self.metadata)
        self._path = SWEEPS.path(self.metadata.namespace, self.metadata.name)
        self._body = body
        self._supervisor: Supervisor | None = None
        self._trial_events: deque[tuple[Json, bool]] = deque()
        self._arrival = Arrival(operator.api)
        self._waiting = "", 0.0
        self._is_identity_refused = False
        self._stored = SweepStatus()
        self._stored_at = self._summed_up_at = self._fetched_at = 0.0

    @property
    def has_ended(self) -> bool:
        return _is_settled(self._body)

    def on_change(self, resource: Resource, body: Json, gone: bool) -> None:
        if resource == SWEEPS:
            self._take(body)
            self.done |= gone
            self.wake()
        elif resource == TRIALS and (gone or body["spec"].get("stop")):
            # These wait their turn, as the records may be being read at this moment.
            self._trial_events.append(({"metadata": body["metadata"], "spec": body["spec"]}, gone))
            self.wake()
        elif resource != TRIALS and self._supervisor:
            self._supervisor.on_change(resource, body, gone)

    async def reconcile(self) -> None:
        if not self.done and self.has_come(self._fetched_at + RESYNC_SECONDS):
            await self._fetch()
        if self.done or self._body["metadata"].get("deletionTimestamp"):
            self.done = True
            return
        try:
            if self._supervisor is None and Metadata.model_validate(self._body["metadata"]).is_arriving:
                await self._receive()
            else:
                await self._advance()
        except NotYetError as cause:
            if self._supervisor:
                self._supervisor.hold()
            await self._wait(cause)

    def close(self) -> None:
        if self._supervisor:
            self._supervisor.close()
            self._supervisor = None

    async def _advance(self) -> None:
        await self._identify()
        if self._supervisor is None and _is_settled(self._body):
            await self._expire()
            return
        try:
            await self._step(self._supervisor or await self._load())
        except ManifestError as error:
            await self._refuse(error)

    async def _receive(self) -> None:
        try:
            status = await self._arrival.receive(self._body)
            self._stored = with_stall(status, None)
            await self._write(self._stored)
            await self._annotate(Identity(self.metadata.name, self.metadata.uid or "", status.origin or ""))
        except ManifestError as error:
            raise NotYetError(SweepReason.INVALID_SPEC, str(error)) from None
        except ApiError as error:
            if not error.refused:
                raise
            raise NotYetError(SweepReason.RESTORING, str(error)) from None
        self.wake()

    async def _wait(self, cause: NotYetError) -> None:
        """The longer nothing changes, the less often it looks again."""
        now = time.time()
        if cause.message != self._waiting[0]:
            self._waiting = cause.message, now
        waited = now - self._waiting[1]
        self._stored = SweepStatus.model_validate(self._body.get("status", {}))
        metadata = self._body["metadata"]
        is_stalled = waited > _STALLED_AFTER or cause.reason is SweepReason.INVALID_SPEC
        status = waiting(self._stored, cause, metadata["generation"], is_stalled=is_stalled)
        if status != self._stored:
            # A backup tool may be writing the real status at this moment.
            await self._write(status, metadata["resourceVersion"])
        self.has_come(time.time() + min(RESYNC_SECONDS, 1 + waited / 10))

    async def _identify(self) -> None:
        """A policy that refuses the annotation must not keep the sweep from running."""
        if (identity := _missing_identity(self._body)) and not self._is_identity_refused:
            try:
                await self._annotate(identity)
            except ApiError as error:
                if not error.refused:
                    raise
                self._is_identity_refused = True
                self._operator.events.record(self.metadata, "NotRestorable", str(error), warning=True)

    async def _annotate(self, identity: Identity) -> None:
        theirs = self._body["metadata"].get("annotations", {})
        ours = {key: value for key, value in names.KEEP_STATUS.items() if key not in theirs}
        spent = dict.fromkeys((names.IMPORTED_STATUS_ANNOTATION, names.ACCEPT_LOSSES_ANNOTATION))
        if body := await self._store.annotate({**spent, **ours, names.IDENTITY_ANNOTATION: str(identity)}):
            self._take(body)
        else:
            self.done = True

    def _take(self, body: Json) -> None:
        if int(body["metadata"]["resourceVersion"]) >= int(self._body["metadata"]["resourceVersion"]):
            self._body = body

    async def _fetch(self) -> None:
        """A watch can miss a deletion, and can be behind our own writes."""
        body = await self._operator.api.find(self._path)
        if body and body["metadata"]["uid"] == self.metadata.uid:
            self._take(body)
        else:
            self.done = True
        self._fetched_at = time.time()
        self.wake()

    async def _load(self) -> Supervisor:
        job = parse_sweep(self._body)
        self._stored = job.status
        self._supervisor = supervisor = Supervisor(self._operator, job, self.wake)
        try:
            driver = await load(self._operator, supervisor.host, job)
            await supervisor.desk.vault.survey()
            # Trials drawn with a seed or with parents that a restart would choose afresh would not fit together.
            if (job.status.seed, job.status.parents) != (driver.first_status.seed, driver.first_status.parents):
                await self._write(driver.first_status)
            await self._identify()
            await supervisor.take_up(driver)
        except Exception:
            self.close()
            raise
        return supervisor

    async def _step(self, supervisor: Supervisor) -> None:
        if self._body["metadata"]["generation"] != supervisor.job.metadata.generation:
            job = parse_sweep(self._body)
            if not job.spec.searches_like(supervisor.job.spec):
                await check_search_edit(job)
            supervisor.edit(job)
        while self._trial_events:
            supervisor.on_trial(*self._trial_events.popleft())
        if not self.has_come(self._summed_up_at + _SUMMARY_DELAY * self._operator.slowdown):
            return
        status, self._summed_up_at = supervisor.status(), time.time()
        if status and status.phase.finished:
            await self._finish(supervisor, status)
            return
        if status and status != self._stored and self._is_due(status):
            await self._write(status)

    def _is_due(self, status: SweepStatus) -> bool:
        """Mere progress waits, so that one write tells of several trials."""
        headline = {"phase", "observed_generation", "active_since"}
        is_news = status.model_dump(include=headline) != self._stored.model_dump(include=headline)
        return is_news or self.has_come(self._stored_at + _STATUS_DELAY * self._operator.slowdown)

    async def _finish(self, supervisor: Supervisor, status: SweepStatus) -> None:
        if await supervisor.confirm_end():
            await self._write(status)
            self.close()
        self.wake()

    async def _refuse(self, error: ManifestError) -> None:
        self.close()
        for workload in await self._store.identities(KIND.resource):
            if self.metadata.uid in workload.owner_uids:
                await self._operator.api.delete(
                    KIND.resource.path(self.metadata.namespace, workload.name), workload.uid
                )
        self._stored = SweepStatus.model_validate(self._body.get("status", {}))
        await self._write(refuse(self._stored, str(error), self._body["metadata"]["generation"], time.time()))
        self.wake()

    async def _write(self, status: SweepStatus, version: str | None = None) -> None:
        try:
            body = await self._store.write_status(status, version)
        except ApiError:
            self._fetched_at = 0
            raise
        if body is None:
            self.done = True
            return
        self._take(body)
        self._announce(self._stored, status)
        self._stored, self._stored_at = status, time.time()

    def _announce(self, before: SweepStatus, after: SweepStatus) -> None:
        is_trouble = any(one.type != "Complete" and one.status == "True" for one in after.conditions)
        is_trouble |= after.reason == SweepReason.METRIC_NOT_REPORTED
        if after.phase != before.phase or (is_trouble and after.reason != before.reason):
            message = after.message or f"The sweep is {after.phase.lower()}."
            if after.phase.finished and not is_trouble and (best := after.best_trial):
                message += f" The best trial is {best.name}, with {best.score:.6g}."
            self._operator.events.record(self.metadata, after.reason or after.phase, message, warning=is_trouble)
        if after.outputs and after.outputs.message not in (None, before.outputs and before.outputs.message):
            self._operator.events.record(self.metadata, "FilesNotKept", after.outputs.message or "", warning=True)
        for warning in (after.warnings or [])[len(before.warnings or ()) :]:
            self._operator.events.record(self.metadata, "ResultInDoubt", warning, warning=True)

    async def _expire(self) -> None:
        ttl = self._body["spec"].get("ttlAfterFinished")
        finished_at = SweepStatus.model_validate(self._body["status"]).completion_time
        if ttl is None or finished_at is None:
            self.done = True
        # A sweep that has just been restored or imported must not vanish at once.
        elif self.has_come(
            max(finished_at, self.metadata.creation_timestamp or finished_at).timestamp() + seconds(ttl)
        ):
            # The version guards against an edit that has just continued the sweep.
            await self._operator.api.delete(self._path, self.metadata.uid, self._body["metadata"]["resourceVersion"])
            await self._fetch()
