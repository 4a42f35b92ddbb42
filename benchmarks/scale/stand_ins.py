"""Plays the kubelet and the sidecar for every pod: writes its status, and reports with its real token."""

import asyncio
import ipaddress
import json
import random
from collections import Counter
from typing import Any

import aiohttp

from sweepjob.api.names import SWEEP_LABEL
from sweepjob.metrics.batch import TOKEN_AUDIENCE
from tests.support.operator import batch, container_statuses, timestamp

NAMESPACE = "/api/v1/namespaces/default"
MERGE = {"Content-Type": "application/merge-patch+json"}
RETRIES, RETRY_SECONDS = 200, 0.5


class StandIns:
    def __init__(self, api: aiohttp.ClientSession, reports_url: str, epochs: int, seconds: float) -> None:
        self._api, self._reports_url = api, reports_url
        self._addresses = ipaddress.ip_network("127.1.0.0/16").hosts()
        self._epochs, self._seconds = epochs, seconds
        self._running: dict[str, str] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def running_by_sweep(self) -> Counter[str]:
        return Counter(self._running.values())

    async def play_all(self) -> None:
        async with self._api.get(f"{NAMESPACE}/pods", params={"watch": "true"}) as events:
            async for event in events.content:
                self._on_change(**json.loads(event))

    def _on_change(self, type: str, object: Any) -> None:
        metadata = object["metadata"]
        name = metadata["name"]
        if type == "ADDED":
            self._tasks[name] = asyncio.create_task(self._play(name, metadata["labels"][SWEEP_LABEL]))
            self._tasks[name].add_done_callback(lambda _: (self._tasks.pop(name), self._running.pop(name, None)))
        elif "deletionTimestamp" in metadata and name in self._tasks:
            self._tasks[name].cancel()

    async def _play(self, name: str, sweep: str) -> None:
        request = {"spec": {"audiences": [TOKEN_AUDIENCE], "boundObjectRef": {"kind": "Pod", "name": name}}}
        async with self._api.post(f"{NAMESPACE}/serviceaccounts/default/token", json=request) as reply:
            token = (await reply.json())["status"]["token"]
        started = {"startedAt": timestamp()}
        await self._set_status(name, "Running", {"running": started})
        self._running[name] = sweep
        # Like a pod, each has an address and a connection of its own.
        connector = aiohttp.TCPConnector(local_addr=(str(next(self._addresses)), 0))
        async with aiohttp.ClientSession(connector=connector, headers={"Authorization": f"Bearer {token}"}) as http:
            await self._train(http)
        del self._running[name]
        await self._set_status(name, "Succeeded", {"terminated": started | {"exitCode": 0, "finishedAt": timestamp()}})

    async def _train(self, http: aiohttp.ClientSession) -> None:
        values: list[float] = []
        received, quality, pace = 0, random.random(), self._seconds * random.uniform(0.8, 1.2)
        for epoch in range(1, self._epochs + 1):
            await asyncio.sleep(pace)
            values.append(quality * epoch)
            received = await self._report(http, values, received, final=epoch == self._epochs)

    async def _report(self, http: aiohttp.ClientSession, values: list[float], received: int, final: bool) -> int:
        """With no log to leave them in, a stand-in keeps trying to hand its last reports over."""
        for _ in range(RETRIES):
            try:
                async with http.post(self._reports_url, data=batch(received, values[received:], final)) as reply:
                    received = (await reply.json())["received"] if reply.ok else received
            except aiohttp.ClientError:
                pass
            if received == len(values) or not final:
                break
            await asyncio.sleep(RETRY_SECONDS)
        return received

    async def _set_status(self, name: str, phase: str, state: Any) -> None:
        patch = {"status": {"phase": phase, "containerStatuses": container_statuses(state)}}
        async with self._api.patch(f"{NAMESPACE}/pods/{name}/status", data=json.dumps(patch), headers=MERGE):
            pass
