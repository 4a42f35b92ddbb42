"""Takes in what a worker's pod says, where a trial's pod would have a sidecar."""

import time
from typing import Protocol, cast

from sweepjob.kube.cluster.views import Cause, PodView
from sweepjob.kube.reports.intake import METRICS_BLOCKED, SILENCE_LIMIT, Intake
from sweepjob.worker.protocol import Reply, Update


class Worker(Protocol):
    def receive(self, update: Update) -> Reply | None:
        """None if a later update has already come."""

    async def await_bell(self, last_heard: object) -> int: ...


class WorkerIntake(Intake):
    """Its channel is also a `Worker`."""

    @property
    def worker(self) -> Worker:
        return cast(Worker, self._channel)

    def take(self, update: Update) -> Reply | None:
        if time.time() > (self.heard_at or 0) + SILENCE_LIMIT:
            self._wake()
        self.heard_at = time.time()
        return self.worker.receive(update)

    def blockage(self, pod: PodView, is_silent: bool) -> Cause | None:
        message = f"The worker {pod.name} cannot reach the operator. Let its pod reach the operator's Service."
        return Cause(METRICS_BLOCKED, message) if is_silent else None

    async def drain(self, pod: PodView, may_retry: bool) -> None:
        """What a worker has not handed over is run again."""
