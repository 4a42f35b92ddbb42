"""Takes in one attempt's reports, by whichever way they come."""

import asyncio
import math
import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.engine import attempts
from sweepjob.engine.trial import Trial
from sweepjob.kube.cluster.server import PODS, ApiError
from sweepjob.kube.cluster.views import Cause, PodView
from sweepjob.kube.context import Context
from sweepjob.kube.reports import logs
from sweepjob.kube.reports.follower import Follower
from sweepjob.metrics.batch import ACKNOWLEDGED_ABOVE_BYTES, Batch, Receipt

SILENCE_LIMIT = 30
_HEARTBEAT_LIMIT = 15
_LOG_TIMEOUT = 20
_INCOMPLETE = "The trial's last reports may be missing: its pod ended without handing them over."


class Intake:
    def __init__(self, context: Context, trial: Trial, wake: Callable[[], None]) -> None:
        self._context, self._trial, self._attempt = context, trial, trial.attempt
        self._wake = wake
        self._metrics = context.sweep.spec.metrics
        self._follows_log = self._metrics.source == "stdout"
        """Reports come from the trainer's log, and not from the sidecar."""
        self._annotation: str | None = None
        self._follower: Follower | None = None
        self._following: asyncio.Task[None] | None = None
        self._listening_since = time.time()
        self.heard_at: float | None = None
        self.final_at: float | None = None
        self.has_caught_up = False
        """The sidecar has been heard from, and had nothing left that the trial lacks."""
        self.stored = trial.attempt.reports
        """How many reports the trial's record holds."""

    def receive(self, batch: Batch) -> Receipt:
        sweep, trial, now = self._context.sweep, self._trial, time.time()
        self.heard_at = now
        attempts.warn(sweep, trial, batch.notes)
        if batch.mlflow_run_id not in (None, trial.mlflow_run_id):
            trial.mlflow_run_id = batch.mlflow_run_id
            sweep.changed(trial)
        if trial.attempt is self._attempt:
            attempts.logged(sweep, trial, batch.parameters)
        is_wanted = self._is_open and not self._follows_log
        if is_wanted and batch.reports:
            self._context.last_report_at = now
            attempts.reported(sweep, trial, batch.reports, now, batch.first)
        if is_wanted and not self.has_caught_up and batch.end == self._attempt.reports:
            self.has_caught_up = True
            self._context.replan()
        if batch.final and not self.has_final and (not is_wanted or batch.end == self._attempt.reports):
            self.final_at = now
            if trial.attempt is self._attempt and sweep.spec.trial.nodes == 1:
                attempts.exited(sweep, trial, now)
            self._wake()
        if trial.index in sweep.unstored:
            self._context.replan()
        return Receipt(self._attempt.reports if is_wanted else batch.end, self.stored)

    def observe(self, pod: PodView) -> None:
        self._context.intakes[pod.uid] = self
        self._follows_log = self._follows_log and not pod.is_captured
        if self._metrics.channel == "annotation" and pod.reports and pod.reports != self._annotation:
            self._annotation = pod.reports
            self._receive_encoded(pod.reports)
        has_log = pod.trainer.started_at is not None and not pod.gone
        if self._follows_log and self._following is None and has_log and self._is_open:
            self._follower = Follower(self._context, self._trial, pod)
            self._following = asyncio.create_task(self._follower.follow())
            self._following.add_done_callback(lambda _: self._wake())

    @property
    def _is_open(self) -> bool:
        return self._trial.attempt is self._attempt and attempts.takes_reports(self._context.sweep, self._trial)

    @property
    def may_be_behind(self) -> bool:
        """Reports may be waiting in the pod's logs, which a deletion would take along."""
        if not self._is_open or self._follows_log:
            return self._is_open
        is_recent = self._metrics.channel == "annotation" or time.time() < (self.heard_at or 0) + _HEARTBEAT_LIMIT
        return not (self.has_final or (self.has_caught_up and is_recent))

    @property
    def has_final(self) -> bool:
        return self.final_at is not None

    @property
    def is_reading_log(self) -> bool:
        return self._following is not None and not self._following.done()

    def blocked_from(self, pod: PodView) -> float:
        """When the silence of a running trainer's sidecar will have lasted too long."""
        if not self._follows_log and pod.sidecar.exit and pod.sidecar.exit.code:
            return 0
        if self._metrics.channel == "annotation" and self.heard_at:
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
        return Cause("MetricsBlocked", cause) if cause else None

    @property
    def is_annotation_full(self) -> bool:
        return len(self._annotation or "") > ACKNOWLEDGED_ABOVE_BYTES

    async def acknowledge(self, pod: PodView) -> None:
        """Lets the sidecar drop stored reports from its annotation. Most trials never report enough to need this."""
        if self.is_annotation_full and not pod.ended and pod.acknowledged != str(self.stored):
            patch = {"metadata": {"uid": pod.uid, "annotations": {names.STORED_ANNOTATION: str(self.stored)}}}
            if patched := await self._context.api.patch(PODS.path(self._context.namespace, pod.name), patch):
                self._context.workloads.apply(PODS, patched)

    async def drain(self, pod: PodView, may_retry: bool) -> None:
        """Fetches what the sidecar could not hand over from its log, and says so if anything may be missing."""
        if not self.has_final and not pod.gone and pod.sidecar.exit:
            try:
                async with asyncio.timeout(_LOG_TIMEOUT):
                    context = self._context
                    async for line in logs.read_batches(
                        context.api, context.namespace, pod.name, names.SIDECAR_CONTAINER
                    ):
                        self._receive_encoded(line)
            except TimeoutError:
                pass
            except ApiError as error:
                if may_retry and not (error.not_found or error.refused):
                    raise
        is_whole = not self.is_reading_log if self._follows_log else self.has_final
        if not is_whole and pod.trainer.started_at is not None:
            attempts.warn(self._context.sweep, self._trial, [_INCOMPLETE])

    def close(self) -> None:
        self._context.intakes.pop(self._attempt.pod_uid or "", None)
        if self._following:
            self._following.cancel()

    def _receive_encoded(self, encoded: str | bytes) -> None:
        try:
            batch = Batch.decode(encoded)
        except ValueError as error:
            attempts.warn(self._context.sweep, self._trial, [f"Some reports were refused: {error}"])
        else:
            self.receive(batch)
