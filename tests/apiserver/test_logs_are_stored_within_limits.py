"""No kubelet runs here, so the tests hand over the lines. They are stored with the operator's own rights."""

import asyncio
import json
import random
from contextlib import AsyncExitStack

import pytest

import sweepjob
from sweepjob.api import names
from sweepjob.api.log import LogKey
from sweepjob.api.meta import Identity
from sweepjob.engine import driver, events
from sweepjob.engine.executor import Attempt
from sweepjob.kube.cluster.events import Recorder
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.logs.archive import Archive
from sweepjob.kube.logs.commons import Commons
from sweepjob.kube.logs.housekeeping import adopt_logs, keep_house
from sweepjob.kube.logs.transcripts import Transcript, WorkerTranscripts
from sweepjob.kube.settings import Settings
from sweepjob.manifest.parsing import parse_sweep
from tests.support import manifests
from tests.support.engine import Driver
from tests.support.waiting import eventually

SETTINGS = dict.fromkeys(("namespace", "service_account", "pod_name", "lease_name", "sidecar_image"), "unused")
LONG = random.Random(0).randbytes(300_000).hex().encode() + b"\n"


def lines(*texts, first=0):
    return [(b"%06d" % position, text) for position, text in enumerate(texts, first)]


class StoringDriver(Driver):
    """Is also the journal, and stores each record at once."""

    most_uncreated = 100

    def note(self, entry):
        entry.draft().confirm()

    def _build(self, job, records=()):
        self.engine = driver.Driver(driver.Host(self, lambda: self.now, self), job, records)


class Bench:
    def __init__(self, kube, runner, api):
        self.kube, self.run, self.api = kube, runner.run, api
        self.commons, self.events = Commons(), Recorder(api)
        self.posting = runner.get_loop().create_task(self.events.post())

    def begin(self, name="sweep", **spec):
        self.job = parse_sweep(self.kube.create(manifests.sweep(name, **spec)))
        self.driver = StoringDriver(total=12)
        return self.restart()

    def restart(self):
        self.settings = Settings(
            **SETTINGS, reports_url="", watch_namespaces=[self.kube.namespace], logs_mib_per_sweep=1, logs_mib_in_all=2
        )
        self.archive = Archive(self.api, Lister(self.api), self.events, self.commons, self.settings, self.job)
        self.run(self.archive.open(self.driver.engine))
        return self

    def key(self, index, attempt=1):
        return LogKey(names.trial_name(self.job.metadata.name, self.job.metadata.uid, index), attempt)

    def transcribe(self, index, taken, pod="pod", is_over=True):
        async def transcribe():
            async with asyncio.TaskGroup() as tasks:
                sink = (
                    WorkerTranscripts(self.archive, pod, tasks)
                    if index is None
                    else Transcript(self.archive, self.key(index), pod, tasks)
                )
                await sink.open(taken)
                sink.take(taken, taken[0][0])
                sink.close(None) if is_over else sink.secure()

        self.run(transcribe())

    def finish(self, index, text, score=None):
        self.driver.tell(index, events.Noted(log_tail=text[-3072:].decode()))
        self.driver.fail(index) if score is None else self.driver.complete(index, score)

    def stored(self):
        return sorted(names.trial_index(each["metadata"]["name"][:-2]) for each in self.kube.list("SweepLog"))

    def read(self, index, kubeconfig=None, **which):
        name, kube = self.key(index).trial, self.kube
        record = manifests.trial(name, index=index)
        record["metadata"]["labels"] = {names.SWEEP_UID_LABEL: self.job.metadata.uid, names.INDEX_LABEL: str(index)}
        kube.apply(record)
        kube.patch("SweepTrial", name, {"status": self.archive.status(self.key(index)).to_dict()}, "status")
        handle = sweepjob.get(
            self.job.metadata.name, namespace=kube.namespace, kubeconfig=kubeconfig or kube.kubeconfig
        )
        return b"".join(handle.logs(index, **which))

    def until(self, check):
        return eventually(lambda: self.run(asyncio.sleep(0.05)) or check())

    def await_event(self, reason):
        return self.until(lambda: [each for each in self.kube.list("Event") if each["reason"] == reason])


@pytest.fixture
def bench(kube, release, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(release.as_operator().kubeconfig))
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        yield Bench(kube, runner, runner.run(stack.enter_async_context(ApiServer.connect()))).begin()
        runner.run(stack.aclose())


def test_a_log_that_the_record_holds_is_stored_only_when_the_trial_runs_again(bench):
    bench.finish(0, b"short\n", score=1)
    bench.transcribe(0, lines(b"short\n"))
    assert (bench.stored(), bench.read(0)) == ([], b"short\n")

    async def start_again():
        bench.archive.note_start(Attempt(bench.key(0).trial, 0, 2, {}))

    bench.run(start_again())
    assert bench.until(bench.stored) == [0]
    assert bench.read(0, attempt=1) == b"short\n"


def test_a_full_sweep_keeps_its_leaders_logs_across_a_restart_and_shows_the_loss(bench):
    for index, score in enumerate([1, 5, 3, 2]):
        bench.finish(index, LONG, score)
        bench.restart().transcribe(index, lines(LONG))

    assert bench.stored() == [1, 2]
    assert bench.read(1) == LONG
    note, tail = bench.read(0).split(b"\n", 1)
    assert (b"only the end of the log" in note, LONG.endswith(tail)) == (True, True)
    assert "have reached 1 MiB" in bench.await_event("LogsDropped")[0]["message"]


def test_a_quota_that_refuses_a_log_is_named(bench, kube):
    hard = {"count/sweeplogs.sweepjob.dev": "0"}
    kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "no-logs"}, "spec": {"hard": hard}})
    kube.patch("ResourceQuota", "no-logs", {"status": {"hard": hard, "used": hard}}, "status")
    probe = {"apiVersion": names.API_VERSION, "kind": "SweepLog", "metadata": {"name": "probe"}, "spec": {}}
    eventually(
        lambda: (
            "quota" in kube.kubectl("create", "--dry-run=server", "-f-", input=json.dumps(probe), check=False).stderr
        )
    )
    bench.finish(0, LONG)
    bench.transcribe(0, lines(LONG))

    assert "exceeded quota: no-logs" in bench.await_event("LogsRefused")[0]["message"]
    assert bench.stored() == []


@pytest.mark.parametrize(("resumes_at", "has_gap"), [(1, False), (2, True)])
def test_a_restarted_operator_goes_on_from_the_start_that_it_had_stored(bench, resumes_at, has_gap):
    texts = [b"first\n", b"second\n", b"third\n"]
    bench.transcribe(0, lines(*texts[:2]), is_over=False)
    bench.finish(0, LONG)
    for _ in range(2):
        bench.restart().transcribe(0, lines(*texts[resumes_at:], first=resumes_at))

    first, second, *gap, third = bench.read(0).splitlines(keepends=True)
    assert [first, second, third] == texts
    assert [b"lines may be missing here" in line for line in gap] == [True] * has_gap


def test_an_attempt_that_a_queue_starts_again_keeps_both_pods_logs(bench):
    bench.finish(0, LONG)
    for pod in ("one", "two"):
        bench.transcribe(0, lines(f"{pod}\n".encode()), pod=pod)

    assert bench.read(0) == b"one\n[sweepjob: the attempt starts again in another pod]\ntwo\n"


def test_a_worker_writes_only_its_own_attempts_logs(bench):
    for index, pod in enumerate(["pod", "pod", "another"]):
        bench.driver.tell(index, events.Placed("", pod, 0))
        bench.finish(index, LONG)
    own, rotated, others, unknown = (b"[%s]" % bench.key(index).name.encode() for index in (0, 1, 2, 99))
    begun = [tag + b":\n" for tag in (own, others, unknown)]
    said = [tag + b" mine\n" for tag in (own, rotated, others, unknown)]
    bench.transcribe(None, lines(*begun, *said, b"the agent\n", own + b" a long", b" line\n", own + b"\n"))

    assert bench.stored() == [0, 1]
    assert bench.read(0) == b"mine\na long line\n"
    assert bench.read(1).startswith(b"[sweepjob: lines may be missing")


def test_whoever_may_not_read_logs_gets_the_end_and_the_cause(bench, kube):
    rules = [
        {"apiGroups": [names.GROUP, ""], "resources": ["sweepjobs", "sweeptrials", "pods"], "verbs": ["get", "list"]}
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "old"}, "rules": rules}
    kube.create(role)
    binding = manifests.bind("old", "old")
    kube.create(binding | {"roleRef": binding["roleRef"] | {"kind": "Role"}})
    user = kube.as_service_account()
    eventually(lambda: user.can("list", "pods"))
    bench.finish(0, LONG)
    bench.transcribe(0, lines(LONG))

    assert b"You lack the right to get sweeplogs" in bench.read(0, user.kubeconfig)


def test_restored_logs_get_their_owner_back_and_go_with_it(bench, kube):
    bench.finish(0, LONG)
    bench.transcribe(0, lines(LONG))
    (log,), old = kube.list("SweepLog"), bench.job.metadata
    kube.delete("SweepJob", "sweep")
    eventually(lambda: bench.stored() == [])
    kube.create(log | {"metadata": {key: log["metadata"][key] for key in ("name", "labels", "annotations")}})

    restored = parse_sweep(kube.create(manifests.sweep())).metadata
    bench.run(adopt_logs(bench.api, restored, Identity("sweep", old.uid, old.uid)))

    assert kube.list("SweepLog", f"{names.SWEEP_UID_LABEL}={restored.uid}")[0]["spec"] == log["spec"]
    kube.delete("SweepJob", "sweep")
    eventually(lambda: bench.stored() == [])


def test_past_the_limit_for_all_sweeps_an_ended_one_loses_its_logs(bench, kube):
    for name in ("first", "second", "third"):
        bench.archive.close()
        bench.begin(name)
        for index in (0, 1):
            bench.finish(index, LONG)
            bench.transcribe(index, lines(LONG))

    keeping = bench.posting.get_loop().create_task(keep_house(bench.api, bench.events, bench.commons, bench.settings))
    (event,) = bench.await_event("LogsDropped")
    keeping.cancel()

    kept = {each["metadata"]["labels"][names.SWEEP_LABEL] for each in kube.list("SweepLog")}
    assert (event["involvedObject"]["name"], kept) == ("first", {"second", "third"})
