"""The operator under load, on a real API server and Job controller: `python -m benchmarks.scale`.

There is no kubelet. Stand-ins write the pods' statuses, and report over the real channel.
"""

import asyncio
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click

from benchmarks.scale.stand_ins import StandIns
from sweepjob.metrics.batch import REPORTS_PATH
from tests.support import manifests
from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube
from tests.support.operator import OperatorProcess, samples
from tests.support.proxy import open_session
from tests.support.release import NAMESPACE, Release
from tests.support.sweeps import grid
from tests.support.waiting import eventually

UNRELATED_JOBS = 200
IDLE_SECONDS = 10
TIMEOUT = 3600


class Load(NamedTuple):
    sweeps: int
    concurrent: int
    trials: int
    epochs: int
    seconds: float

    def manifest(self, number: int) -> Any:
        return grid(
            name=f"sweep-{number}",
            searchSpace={name: {"type": "uniform", "min": 0, "max": 1} for name in "xyz"},
            sampling={"algorithm": "bayesian"},
            limits={"maxTotalTrials": self.trials, "maxConcurrentTrials": self.concurrent},
            earlyTermination={"type": "median", "delayEvaluation": self.epochs // 2},
        )


def total(operator: OperatorProcess, name: str) -> float:
    return float(sum(sample.value for sample in samples(operator.metrics_text(), name)))


def megabytes(operator: OperatorProcess, field: str) -> int:
    status = Path(f"/proc/{operator.process.pid}/status").read_text()
    return round(int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6)


async def sample_slots(kube: Kube, pods: StandIns, load: Load) -> list[Counter[str]]:
    """Each sweep's running trials, every second from when the slots have filled until a sweep runs short of trials."""
    began, filled = time.monotonic(), []
    while True:
        statuses = [sweep.get("status", {}) for sweep in await asyncio.to_thread(kube.list, "SweepJob")]
        if max(status.get("trials", {}).get("total", 0) for status in statuses) > load.trials - 2 * load.concurrent:
            return filled
        for _ in range(3):
            await asyncio.sleep(1)
            running = pods.running_by_sweep()
            if not filled and running.total() >= 0.95 * load.sweeps * load.concurrent:
                click.echo(f"The slots were 95% full {time.monotonic() - began:.0f} s after the last sweep was created")
                filled.append(running)
            elif filled:
                filled.append(running)


def describe_load(operator: OperatorProcess, idle_cpu: float, slots: list[Counter[str]], load: Load) -> None:
    if slots:
        shares = [mean(running[sweep] for running in slots) / load.concurrent for sweep in slots[0]]
        click.echo(f"Slots full over {len(slots)} s: {mean(shares):.1%}; in the worst sweep {min(shares):.1%}")
    decisions = total(operator, "sweepjob_decision_seconds_count")
    buckets = samples(operator.metrics_text(), "sweepjob_decision_seconds_bucket")
    half, most = (next(b.labels["le"] for b in buckets if b.value >= share * decisions) for share in (0.5, 0.99))
    click.echo(f"{decisions:.0f} decisions: half of them within {half} s, and 99% within {most} s")
    cpu, trials = total(operator, "process_cpu_seconds_total") - idle_cpu, total(operator, "sweepjob_trials_total")
    click.echo(f"Operator: {cpu:.0f} s of CPU, {1000 * cpu / trials:.1f} ms for each of {trials:.0f} finished trials")
    click.echo(f"Its peak memory: {megabytes(operator, 'VmHWM')} MB")


def restart(operator: OperatorProcess) -> None:
    began = time.monotonic()
    operator.stop(signal.SIGKILL)
    operator.start()
    eventually(lambda: operator.metric("sweepjob_decision_seconds_count"), timeout=300, interval=0.25)
    click.echo(f"From a kill to the first new decision: {time.monotonic() - began:.1f} s")


def cancel(kube: Kube, load: Load) -> None:
    began = time.monotonic()
    for number in range(load.sweeps):
        kube.patch("SweepJob", f"sweep-{number}", {"spec": {"cancel": True}})
    eventually(lambda: all(each["status"]["completionTime"] for each in kube.list("SweepJob")), 600, interval=2)
    click.echo(f"Cancelling took {time.monotonic() - began:.0f} s")


async def run(kube: Kube, operator: OperatorProcess, load: Load) -> None:
    async with asyncio.timeout(TIMEOUT), open_session(kube.kubeconfig) as api, asyncio.TaskGroup() as tasks:
        url = f"http://127.0.0.1:{operator.reports_port}{REPORTS_PATH}"
        pods = StandIns(api, url, load.epochs, load.seconds)
        playing = tasks.create_task(pods.play_all())
        idle_cpu, began = total(operator, "process_cpu_seconds_total"), time.monotonic()
        for number in range(load.sweeps):
            await asyncio.to_thread(kube.create, load.manifest(number))
        slots = await sample_slots(kube, pods, load)
        click.echo(f"Measured for {time.monotonic() - began:.0f} s")
        describe_load(operator, idle_cpu, slots, load)
        await asyncio.to_thread(restart, operator)
        await asyncio.to_thread(cancel, kube, load)
        click.echo(f"Peak memory after the restart: {megabytes(operator, 'VmHWM')} MB")
        playing.cancel()


def describe_idling(kube: Kube, operator: OperatorProcess, empty_megabytes: int) -> None:
    operator.stop(signal.SIGTERM)
    operator.start()
    settle(operator)
    click.echo(f"Memory with the finished sweeps: {megabytes(operator, 'VmRSS')} MB; with none {empty_megabytes} MB")
    for jobs in (0, UNRELATED_JOBS):
        cpu, deadline = total(operator, "process_cpu_seconds_total"), time.monotonic() + IDLE_SECONDS
        for number in range(jobs):
            kube.create(manifests.job(f"unrelated-{number}"))
        time.sleep(max(0, deadline - time.monotonic()))
        click.echo(f"Idle CPU beside {jobs} new Jobs: {total(operator, 'process_cpu_seconds_total') - cpu:.2f} s")
    requests = samples(operator.metrics_text(), "sweepjob_api_requests_total")
    click.echo(f"While idle it called for: {sorted({each.labels['resource'] for each in requests})}")


def settle(operator: OperatorProcess) -> None:
    operator.await_leadership()
    time.sleep(3)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--sweeps", default=100)
@click.option("--concurrent", default=10, help="Trials at once in each sweep.")
@click.option("--trials", default=40, help="Trials in each sweep.")
@click.option("--epochs", default=20)
@click.option("--seconds", default=5.0, help="Between two reports.")
@click.option("--qps", default=500, help="The controller manager's rate limit. Kubernetes' default is 20.")
def main(qps: int, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as folder, installed_control_plane(Path(folder), qps) as plane:
        kube = Kube(plane.kubeconfig)
        operator = OperatorProcess(Release(kube.within(NAMESPACE)), Path(folder, "operator.log"))
        operator.start()
        try:
            settle(operator)
            empty_megabytes = megabytes(operator, "VmRSS")
            asyncio.run(run(kube, operator, Load(**options)))
            describe_idling(kube, operator, empty_megabytes)
        finally:
            operator.stop(signal.SIGTERM)


if __name__ == "__main__":
    main()
