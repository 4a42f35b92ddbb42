"""Routes watch events to one worker per sweep. A finished sweep has none, and costs nothing."""

import asyncio

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.server import SWEEPS, Resource
from sweepjob.kube.cluster.watches import watch
from sweepjob.kube.kinds import KIND
from sweepjob.kube.logs.housekeeping import keep_house
from sweepjob.kube.sweeps.reconciler import SweepReconciler, needs_work


class Controller:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._workers: dict[str, SweepReconciler] = {}
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        self._operator.desks.follow(self._workers)
        operator = self._operator
        async with self._tasks:
            self._tasks.create_task(self._operator.events.post())
            self._tasks.create_task(keep_house(operator.api, operator.events, operator.logs, operator.settings))
            await watch(self._operator.settings.watch_namespaces, KIND.resource, self._on_change)

    def _on_change(self, resource: Resource, body: Json, gone: bool) -> None:
        metadata = body["metadata"]
        uid = metadata["uid"] if resource == SWEEPS else metadata.get("labels", {}).get(names.SWEEP_UID_LABEL)
        if worker := self._workers.get(uid):
            if worker.metadata.namespace == metadata["namespace"]:
                worker.on_change(resource, body, gone)
        elif resource == SWEEPS and not gone and needs_work(body):
            self._workers[uid] = worker = SweepReconciler(self._operator, body)
            self._tasks.create_task(self._work(uid, worker), name=metadata["name"])

    async def _work(self, uid: str, worker: SweepReconciler) -> None:
        try:
            await worker.work()
        finally:
            worker.close()
            del self._workers[uid]
