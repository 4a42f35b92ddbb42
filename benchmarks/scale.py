"""The operator under load, on a real API server and Job controller: python -m benchmarks.scale --help

There is no kubelet. Stand-ins write the pods' statuses, and report over the real channel with real tokens.
"""

import argparse
import asyncio
import json
import random
import signal
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from sweepjob.metrics.batch import REPORTS_PATH, TOKEN_AUDIENCE
from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube
from tests.support.operator import OperatorProcess, batch, container_statuses, samples, timestamp
from tests.support.proxy import open_session
from tests.support.release import NAMESPACE, Release
from tests.support.sweeps import grid

PODS = "/api/v1/namespaces/default/pods"
MERGE = {"Content-Type": "application/merge-patch+json"}


class StandIns:
    def __init__(self, api, http, reports_url, options):
        self._api, self._http, self._reports_url, self._options = api, http, reports_url, options
        self.running = {}

    async def play_all(self):
        async with self._api.get(PODS, params={"watch": "true"}) as events:
            async for line in events.content:
                event = json.loads(line)
                name = event["object"]["metadata"]["name"]
                if event["type"] == "ADDED":
                    self.running[name] = asyncio.create_task(self._play(name))
                    self.running[name].add_done_callback(lambda _, name=name: self.running.pop(name))
                elif "deletionTimestamp" in event["object"]["metadata"] and name in self.running:
                    self.running[name].cancel()

    async def _play(self, name):
        request = {"spec": {"audiences": [TOKEN_AUDIENCE], "boundObjectRef": {"kind": "Pod", "name": name}}}
        async with self._api.post("/api/v1/namespaces/default/serviceaccounts/default/token", json=request) as reply:
            token = (await reply.json())["status"]["token"]
        started = {"startedAt": timestamp()}
        await self._set_status(name, "Running", {"running": started})
        values, received, quality = [], 0, random.random()
        for epoch in range(1, self._options.epochs + 1):
            await asyncio.sleep(self._options.seconds * random.uniform(0.8, 1.2))
            values.append(quality * epoch)
            received = await self._report(token, values, received, final=epoch == self._options.epochs)
        await self._set_status(name, "Succeeded", {"terminated": started | {"exitCode": 0, "finishedAt": timestamp()}})

    async def _report(self, token, values, received, final):
        """With no log to leave them in, a stand-in keeps trying to hand its last reports over."""
        for _ in range(600):
            try:
                body, headers = batch(received, values[received:], final), {"Authorization": f"Bearer {token}"}
                async with self._http.post(self._reports_url, data=body, headers=headers) as reply:
                    received = (await reply.json())["received"] if reply.ok else received
            except aiohttp.ClientError:
                pass
            if received == len(values) or not final:
                break
            await asyncio.sleep(0.2)
        return received

    async def _set_status(self, name, phase, state):
        patch = {"status": {"phase": phase, "containerStatuses": container_statuses(state)}}
        async with self._api.patch(f"{PODS}/{name}/status", data=json.dumps(patch), headers=MERGE):
            pass


async def run(kube, operator, options):
    """Returns how full the slots were, each second from when they had first filled until trials ran short."""
    manifest = {
        "searchSpace": {"x": {"type": "uniform", "min": 0, "max": 1}},
        "sampling": {"algorithm": "random"},
        "limits": {"maxTotalTrials": options.trials, "maxConcurrentTrials": options.concurrent},
        "earlyTermination": {"type": "median", "delayEvaluation": options.epochs // 2},
    }
    async with (
        open_session(kube.kubeconfig) as api,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
    ):
        pods = StandIns(api, http, f"http://127.0.0.1:{operator.reports_port}{REPORTS_PATH}", options)
        playing = asyncio.create_task(pods.play_all())
        for number in range(options.sweeps):
            await asyncio.to_thread(kube.create, grid(name=f"sweep-{number}", **manifest))
        fullness, deadline = [], time.monotonic() + options.timeout
        while time.monotonic() < deadline and not playing.done():
            await asyncio.sleep(2)
            statuses = [sweep["status"] for sweep in await asyncio.to_thread(kube.list, "SweepJob")]
            if all("completionTime" in status for status in statuses):
                playing.cancel()
                return fullness
            share = len(pods.running) / (options.sweeps * options.concurrent)
            has_trials_left = all(status.get("trials", {}).get("total", 0) < options.trials for status in statuses)
            if has_trials_left and (fullness or share > 0.9):
                fullness.append(share)
        raise SystemExit(f"The sweeps did not finish: {playing}")


def report(text, idle_cpu, fullness, options):
    def total(name):
        return sum(sample.value for sample in samples(text, name))

    trials = options.sweeps * options.trials
    print(f"Operator CPU a trial: {1000 * (total('process_cpu_seconds_total') - idle_cpu) / trials:.1f} ms")
    print(f"Slots full: {statistics.mean(fullness):.1%}" if fullness else "The slots never filled")
    decisions = total("sweepjob_decision_seconds_count")
    buckets = samples(text, "sweepjob_decision_seconds_bucket")
    p99 = next(bucket.labels["le"] for bucket in buckets if bucket.value >= 0.99 * decisions)
    print(f"{decisions:.0f} decisions, 99% of them within {p99} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=100)
    parser.add_argument("--concurrent", type=int, default=10, help="trials at once in each sweep")
    parser.add_argument("--trials", type=int, default=20, help="trials in each sweep")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=5, help="between two reports")
    parser.add_argument("--timeout", type=float, default=3600)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, installed_control_plane(Path(folder)) as plane:
        kube = Kube(plane.kubeconfig)
        operator = OperatorProcess(Release(kube.within(NAMESPACE)), Path(folder, "operator.log"))
        operator.start()
        try:
            operator.await_leadership()
            idle_cpu, began = operator.metric("process_cpu_seconds_total"), time.monotonic()
            fullness = asyncio.run(run(kube, operator, options))
            print(f"Wall time: {time.monotonic() - began:.0f} s")
            report(operator.metrics_text(), idle_cpu, fullness, options)
            peak = Path(f"/proc/{operator.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            print(f"Operator's peak memory: {int(peak) / 1000:.0f} MB")
        finally:
            operator.stop(signal.SIGTERM)


if __name__ == "__main__":
    main()
