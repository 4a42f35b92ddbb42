"""Gets an attempt from its record to a running trainer, and says what is in the way."""

import time
from collections.abc import Callable

from sweepjob.api.reasons import SweepReason, TrialReason
from sweepjob.engine import events
from sweepjob.errors import ManifestError
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.context import Context
from sweepjob.kube.attempts.execution import Execution
from sweepjob.kube.cluster.server import ApiError
from sweepjob.kube.cluster.views import Cause, WorkloadView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.kinds import KIND

_RETRY_SECONDS = 3
_LONGEST_WAIT = 30
# A trial is created while the last one's pod still holds the GPU. That wait is no news.
_HANDOVER_SECONDS = 5


class Launch:
    def __init__(self, context: Context, execution: Execution, worker: Worker, delay: float) -> None:
        self._context, self._execution = context, execution
        self._has_come = worker.has_come
        self._began_at = time.time()
        self._create_at = self._began_at + delay
        self._look_at = self._began_at + _RETRY_SECONDS
        self._warning: tuple[str, Cause | None] | None = None
        self._refusal: Cause | None = None

    async def advance(self) -> Cause | None:
        """Takes the next step toward starting the trainer, and returns what holds it up."""
        workload = self._execution.workload
        if workload is None:
            if self._has_come(self._create_at):
                await self._create()
            return self._refusal
        if workload.template_hash != self._context.factory.template_hash and not self._has_started():
            self._execution.channel.tell(events.Interrupted("TemplateChanged", "It was edited."))
            return None
        if workload.finished and not self._execution.pods:
            await self._unless_found(lambda: bool(self._execution.pods), "PodDeleted", "The trial's pod was deleted.")
            return None
        if workload.suspended:
            message = f"The {KIND.name} {workload.name} is suspended, and waits for its queue to admit it."
            return Cause(TrialReason.QUEUED, message)
        obstacle = diagnosis.obstacle(self._execution.pods)
        if obstacle and obstacle.reason == TrialReason.UNSCHEDULABLE:
            return obstacle if self._has_come(self._began_at + _HANDOVER_SECONDS) else None
        return obstacle or await self._warning_about(workload)

    def _has_started(self) -> bool:
        return any(pod.trainer.started_at is not None for pod in self._execution.pods)

    async def _create(self) -> None:
        try:
            workload = await self._context.factory.create(self._execution.attempt)
        except ManifestError as error:
            self._retry_after(Cause(SweepReason.INVALID_SPEC, str(error)))
        except ApiError as error:
            if not error.refused:
                raise
            self._retry_after(diagnosis.name_refusal(str(error), f"{KIND.name}Refused"))
        else:
            self._refusal = None
            if workload:
                self._context.inventory.apply(KIND.resource, workload)
            else:
                await self._unless_found(
                    lambda: bool(self._execution.workload), "NameTaken", f"Another {KIND.name} has its name."
                )

    def _retry_after(self, refusal: Cause) -> None:
        self._refusal, self._create_at = refusal, self._next_try()

    async def _unless_found(self, is_found: Callable[[], bool], reason: str, message: str) -> None:
        """The cache may only be behind, so an absence is checked with the API server before it counts."""
        await self._context.inventory.refresh(after=time.time())
        if not is_found() and self._execution.is_wanted:
            self._execution.settle(diagnosis.interruption(reason, message))

    async def _warning_about(self, workload: WorkloadView) -> Cause | None:
        pods = self._execution.pods
        waiting = next((pod for pod in pods if pod.trainer.started_at is None), workload)
        if self._has_come(self._look_at):
            self._warning = waiting.uid, await self._context.warnings.latest(waiting.uid)
            self._look_at = self._next_try()
        uid, warning = self._warning or (None, None)
        return diagnosis.name_refusal(warning.message, warning.reason) if warning and uid == waiting.uid else None

    def _next_try(self) -> float:
        """The longer a trial has waited, the less often it asks."""
        now = time.time()
        moment = now + min(_LONGEST_WAIT, _RETRY_SECONDS + (now - self._began_at) / 10)
        self._has_come(moment)
        return moment
