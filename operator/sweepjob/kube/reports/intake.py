"""Takes in one attempt's reports, by whichever way they come."""

import asyncio
import math
import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Channel
from sweepjob.kube.cluster.server import PODS, ApiError, ApiServer
from sweepjob.kube.cluster.views import Cause, PodView
from sweepjob.kube.reports import logs
from sweepjob.kube.reports.follower import Follower
from sweepjob.metrics.batch import ACKNOWLEDGED_ABOVE_BYTES, Batch, Receipt

SILENCE_LIMIT = 30
METRICS_BLOCKED = "MetricsBlocked"
_HEARTBEAT_LIMIT = 15
_SAVING_LIMIT = 3600
_LOG_TIMEOUT = 20
_INCOMPLETE = "The trial's last reports may be missing: its pod ended without handing them over."


class Intake:
    def __init__(
        self,
        api: ApiServer,
        job: SweepJob,
        attempt: Attempt,
        channel: Channel,
        registry: dict[str, Intake],
        wake: Callable[[], None],
    ) -> None:
        self._api, self._namespace, self._spec = api, job.metadata.namespace or "", job.spec
        self._attempt, self._channel, self._registry, self._wake = attempt, channel, registry, wake
        self._metrics = job.spec.metrics
        self._pod_uid = ""
        self._follows_log = self._metrics.source == "stdout" and not job.spec.workers
        """Reports come from the trainer's log, and not from the sidecar."""
        self._annotation: str | None = None
        self._follower: Follower | None = None
        self._following: asyncio.Task[None] | None = None
        self._listening_since = time.time()
        self.heard_at: float | None = None
        self.final_at: float | None = None
        self.has_caught_up = False
        """The sidecar has been heard from, and had nothing left that the trial lacks."""
        self.has_exited = False
        self.saves_until = 0.0
        """Its pod may live on until then, to save the trainer's files."""
        self.reported_at = 0.0

    def receive(self, batch: Batch) -> Receipt:
        channel = self._channel
        self.heard_at = time.time()
        channel.tell(events.Noted(batch.notes, batch.parameters, batch.mlflow_run_id))
        is_wanted = channel.wants_reports and not self._follows_log
        if is_wanted and batch.reports:
            self._tell(events.Reported(batch.reports, batch.first))
        is_whole = batch.end == channel.reports_taken
        if is_wanted and is_whole and not self.has_caught_up:
            self.has_caught_up = True
            self._wake()
        if batch.final and not self.has_final and (is_whole or not is_wanted):
            self.final_at = self.heard_at
            if self._spec.trial.nodes == 1:
                self.has_exited = True
                channel.tell(events.Exited())
            self._wake()
        return Receipt(channel.reports_taken if is_wanted else batch.end, channel.reports_stored)

    def note_saving(self, *, is_done: bool) -> None:
        self.saves_until = (
            min(time.time(), self.saves_until) if is_done else self.saves_until or time.time() + _SAVING_LIMIT
        )
        self._wake()

    def observe(self, pod: PodView) -> None:
        self._pod_uid, self._registry[pod.uid] = pod.uid, self
        self._follows_log = self._follows_log and not pod.is_captured
        if self._metrics.channel == "annotation" and pod.reports and pod.reports != self._annotation:
            self._annotation = pod.reports
            if self.is_annotation_full:
                self._channel.hurry()
            self._receive_encoded(pod.reports)
        has_log = pod.trainer.started_at is not None and not pod.gone
        if self._follows_log and self._following is None and has_log and self._channel.wants_reports:
            path = PODS.path(self._namespace, pod.name, "log")
            self._follower = Follower(self._api, path, pod, self._spec, self._attempt.bookmark, self._tell)
            self._following = asyncio.create_task(self._follower.follow(lambda: self.has_exited))
            self._following.add_done_callback(lambda _: self._wake())

    def _tell(self, event: events.Reported | events.Noted) -> None:
        if isinstance(event, events.Reported) and event.reports:
            self.reported_at = time.time()
        self._channel.tell(event)

    @property
    def may_be_behind(self) -> bool:
        """Reports may be waiting in the pod's logs, which a deletion would take along."""
        if not self._channel.wants_reports or self._follows_log:
            return self._channel.wants_reports
        is_recent = self._metrics.channel == "annotation" or time.time() < (self.heard_at or 0) + _HEARTBEAT_LIMIT
        return not (self.has_final or (self.has_caught_up and is_recent))

    @property
    def has_final(self) -> bool:
        return self.final_at is not None

    @property
    def has_all_reports(self) -> bool:
        return not self._channel.wants_reports or (self.has_final and not self._follows_log)

    @property
    def is_reading_log(self) -> bool:
        return self._following is not None and not self._following.done()

    def blocked_from(self, pod: PodView) -> float:
        """When the silence of a running trainer's sidecar will have lasted too long."""
        if not self._follows_log and pod.sidecar.exit and pod.sidecar.exit.code:
            return 0
        if self.has_final or (self._metrics.channel == "annotation" and self.heard_at):
            return math.inf
        return max(self.heard_at or 0, self._listening_since, pod.trainer.started_at or 0) + SILENCE_LIMIT

    def blockage(self, pod: PodView, is_silent: bool) -> Cause | None:
        if self._follower:
            cause = self._follower.error and f"The trainer's log cannot be read: {self._follower.error}"
        elif not is_silent:
            cause = None
        elif pod.sidecar.waiting:
            cause = f"The sidecar has not started: {' '.join(pod.sidecar.waiting)}"
        elif pod.sidecar.exit:
            cause = f"The sidecar exited with code {pod.sidecar.exit.code}: {' '.join(pod.sidecar.exit.cause)}"
        elif self._metrics.channel == "annotation":
            cause = f"The sidecar cannot annotate its pod. See `kubectl logs {pod.name} -c {names.SIDECAR_CONTAINER}`."
        else:
            cause = (
                "The sidecar cannot reach the operator, so its reports arrive only when the trial ends. "
                "Let trial pods reach the operator's Service, or use metrics.channel: annotation."
            )
        return Cause(METRICS_BLOCKED, cause) if cause else None

    @property
    def is_annotation_full(self) -> bool:
        return len(self._annotation or "") > ACKNOWLEDGED_ABOVE_BYTES

    async def acknowledge(self, pod: PodView) -> Json | None:
        """Lets the sidecar drop stored reports from its annotation, and gives the pod as it is then."""
        stored = str(self._channel.reports_stored)
        if pod.ended or pod.acknowledged == stored:
            return None
        patch = {"metadata": {"uid": pod.uid, "annotations": {names.STORED_ANNOTATION: stored}}}
        return await self._api.patch(PODS.path(self._namespace, pod.name), patch)

    async def drain(self, pod: PodView, may_retry: bool) -> None:
        """Fetches what the sidecar could not hand over from its log, and says so if anything may be missing."""
        if not self.has_final and not pod.gone and pod.sidecar.exit:
            try:
                async with asyncio.timeout(_LOG_TIMEOUT):
                    async for line in logs.read_batches(self._api, self._namespace, pod.name, names.SIDECAR_CONTAINER):
                        self._receive_encoded(line)
            except TimeoutError:
                pass
            except ApiError as error:
                if may_retry and not (error.not_found or error.refused):
                    raise
        is_whole = not self.is_reading_log if self._follows_log else self.has_final
        if not is_whole and pod.trainer.started_at is not None:
            self._tell(events.Noted([_INCOMPLETE]))

    def close(self) -> None:
        self._registry.pop(self._pod_uid, None)
        if self._following:
            self._following.cancel()

    def _receive_encoded(self, encoded: str | bytes) -> None:
        try:
            batch = Batch.decode(encoded)
        except ValueError as error:
            self._tell(events.Noted([f"Some reports were refused: {error}"]))
        else:
            self.receive(batch)
