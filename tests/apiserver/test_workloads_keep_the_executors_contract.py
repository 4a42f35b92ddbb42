import asyncio
import time
from contextlib import AsyncExitStack

import pytest

from sweepjob.api.names import INDEX_LABEL
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Found
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.executor import Workloads
from sweepjob.kube.cluster.events import Recorder
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.settings import Settings
from sweepjob.kube.workers.executor import Pool
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.batch import Batch
from tests.support.executors import ExecutorContract, Witness, halt, start, until
from tests.support.operator import StandIn, batch
from tests.support.sweeps import Watched, grid
from tests.support.workers import Accounts

SETTINGS = dict.fromkeys(("namespace", "service_account", "pod_name", "lease_name", "sidecar_image"), "unused")


class InLoop:
    """Makes each call from within the event loop, as the operator does."""

    def __init__(self, runner, target):
        self._runner, self._target = runner, target

    def __getattr__(self, name):
        async def call(arguments, options):
            return getattr(self._target, name)(*arguments, **options)

        return lambda *arguments, **options: self._runner.run(call(arguments, options))


class OnACluster(ExecutorContract):
    """No operator runs here. The bench lists in place of a watch, and plays the kubelet and what is in the pod."""

    @pytest.fixture
    def bench(self, kube, monkeypatch):
        monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
        self.sweep, self.scripts = Watched(kube, grid(workers=self.WORKERS)), {}
        with asyncio.Runner() as self.runner:
            stack = AsyncExitStack()
            self.api = self.runner.run(stack.enter_async_context(ApiServer.connect()))
            self.restart()
            self.executor.open(())
            yield self
            self.runner.run(stack.aclose())

    def restart(self):
        settings = Settings(**SETTINGS, reports_url="http://127.0.0.1:1")
        self.operator = Operator(self.api, self.api, Lister(self.api), settings, Recorder(self.api))
        job = parse_sweep(self.sweep.kube.get("SweepJob", "sweep"))
        self.workloads = self.EXECUTOR(self.operator, self.api, job, replan=lambda: None)
        self.executor = InLoop(self.runner, self.workloads)
        self.runner.run(self.workloads.inventory.refresh(after=time.time()))

    def prepare(self, index, values, ending):
        self.scripts[str(index)] = values, ending
        return Attempt(f"trial-{index}", index, 1, {"x": 1})


class TestPool(OnACluster):
    EXECUTOR, WORKERS = Pool, {"count": 1, "trialsEach": 2}
    accounts = None

    def has_trainers(self):
        return any(account.ending is None for account in self.accounts.held.values())

    def turn(self):
        self.accounts = self.accounts or Accounts()
        self.executor.capacity(2)
        self.executor.expect(2)
        self.runner.run(self.workloads.inventory.refresh(after=time.time()))
        for intake in self.operator.intakes.values():
            reply = InLoop(self.runner, intake).take(self.accounts.update())
            self.accounts.obey(reply)
            for key in reply.orders:
                values, ending = self.scripts[key.split("-")[1]]
                self.accounts.set(key, values, {"complete": 0, "fail": 1}.get(ending))
        self.runner.run(asyncio.sleep(0.02))


class TestWorkloads(OnACluster):
    EXECUTOR, WORKERS = Workloads, None

    def has_trainers(self):
        return bool(self.sweep.owned("Job") or self.sweep.owned("Pod"))

    def turn(self):
        self.runner.run(self.workloads.inventory.refresh(after=time.time()))
        for pod in self.sweep.owned("Pod"):
            metadata = pod["metadata"]
            intake = self.operator.intakes.get(metadata["uid"])
            if intake and (script := self.scripts.pop(metadata["labels"][INDEX_LABEL], None)):
                (values, ending), stand_in = script, StandIn(self.sweep, None, name=metadata["name"]).start()
                InLoop(self.runner, intake).receive(Batch.decode(batch(0, values, final=ending != "go on")))
                if ending != "go on":
                    stand_in.exit(int(ending == "fail"))
        self.runner.run(asyncio.sleep(0.02))

    @pytest.mark.parametrize(("number", "found"), [(1, Found.RUNNING), (2, Found.REMAINS)])
    def test_after_a_restart_it_finds_what_it_had_started(self, bench, number, found):
        _, before = start(bench, [0.1], "go on")
        until(bench, lambda: before.count(events.Started))
        InLoop(self.runner, self.workloads.crew).dismiss()
        self.restart()
        attempt, after = Attempt("trial-0", 0, number, {"x": 1}), Witness()
        assert self.executor.recover(attempt, after, is_live=True) is found
        halt(bench, attempt, after)
        assert self.sweep.owned("Job") == []
