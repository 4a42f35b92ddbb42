"""What keeping logs costs, on the cluster that `make cluster` starts: `python -m benchmarks.logs`."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

import click

from benchmarks.commands import SWEEPJOB
from benchmarks.gpus.contestants import Jobs, Workload
from benchmarks.gpus.runs import run
from tests.support.clusters import GPUS, LocalCluster
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

PRINTS = """
import random
for step in range({lines}):
    print(f"epoch {{step // 1000:4}} step {{step:7}} loss {{random.random():.6f}} rate 3e-4".ljust(99))
"""
"""100 bytes a line."""


@contextmanager
def keeping(cluster: LocalCluster, mebibytes: int) -> Iterator[None]:
    values = cluster.release.values()
    try:
        cluster.release.install(values | {"trialLogs": {"mibPerSweep": mebibytes}})
        cluster.await_operator()
        eventually(lambda: len(cluster.release.pods()) == 1)
        yield
    finally:
        cluster.release.install(values)
        cluster.await_operator()


def handover(cluster: LocalCluster) -> None:
    for mebibytes, lines in ((0, 1000), (32, 1000), (32, 10)):
        with keeping(cluster, mebibytes):
            workload = Workload("sleep", 16, seed=1, imports=PRINTS.format(lines=lines))
            result = run(cluster.admin, Jobs(cluster.admin), workload)
        writes = {kind: count / workload.trials for kind, count in result.writes.items() if "sweeplogs" in kind}
        click.echo(
            f"{mebibytes} MiB, {lines} lines: idle {result.idle_seconds:.2f} s, "
            f"{result.writes.total() / workload.trials:.1f} writes a trial, of which {writes}"
        )


def losers(cluster: LocalCluster) -> None:
    policy = {"type": "bandit", "slackAmount": 0}
    for mebibytes in (0, 32):
        with keeping(cluster, mebibytes):
            workload = Workload("lose", 21, seed=1, policy=policy, slots=GPUS, imports=PRINTS.format(lines=1000))
            deleted, dead = run(cluster.admin, Jobs(cluster.admin), workload).seconds_from_losing()
        click.echo(f"{mebibytes} MiB: deleted after {median(deleted):.3f} s, dead after {median(dead):.3f} s")


def reading(cluster: LocalCluster) -> None:
    with cluster.admin.new_namespace() as kube:
        for lines in (10, 10_000, 50_000, 500_000):
            sweep = Watched(kube, grid(script=f"{PRINTS.format(lines=lines)}log(accuracy=1)", name=f"lines-{lines}"))
            sweep.await_end()
            eventually(lambda: not kube.list("Pod"))
            command = [SWEEPJOB, "logs", sweep.name, "--namespace", kube.namespace, "--kubeconfig", kube.kubeconfig]
            times = []
            for _ in range(5):
                started = time.monotonic()
                printed = subprocess.run(command, capture_output=True, check=True).stdout
                times.append(time.monotonic() - started)
            stored = sum(len(log["spec"]["start"] + log["spec"]["end"]) for log in sweep.owned("SweepLog"))
            notes = [line for line in printed.splitlines() if line.startswith(b"[sweepjob")]
            click.echo(f"{100 * lines:,} bytes: {stored:,} stored, {len(printed):,} in {median(times):.2f} s {notes}")


PARTS = {part.__name__: part for part in (handover, losers, reading)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: Sequence[str]) -> None:
    cluster = LocalCluster()
    with cluster.turn(alone=True):
        for part in parts or PARTS:
            PARTS[part](cluster)


if __name__ == "__main__":
    main()
