"""The operator's memory at the limits, on a real API server: `python -m benchmarks.scale.memory`."""

import signal
import tempfile
import time
from pathlib import Path

import click

from benchmarks.large_sweep import NAME, TRIALS, LargeSweep
from benchmarks.scale.__main__ import megabytes, total
from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube
from tests.support.operator import OperatorProcess
from tests.support.release import NAMESPACE, Release
from tests.support.sweeps import template
from tests.support.waiting import eventually

TIMEOUT = 3600


def continue_it(kube: Kube, trials: int) -> list[str]:
    """Has it run its last trial again, as after a limit was raised."""
    [last] = kube.list("SweepTrial", f"sweepjob.dev/index={trials - 1}", resourceVersion="0")
    kube.patch("SweepTrial", last["metadata"]["name"], {"status": {"phase": "Cancelled"}}, "status")
    kube.patch("SweepJob", NAME, {"spec": {"limits": {"maxConcurrentTrials": 5}}})
    return [NAME]


def start_children(kube: Kube, children: int) -> list[str]:
    spec = kube.get("SweepJob", NAME)["spec"] | {
        "sampling": {"algorithm": "bayesian"},
        "warmStart": {"parents": [NAME]},
    }
    spec |= {"limits": {"maxTotalTrials": 100, "maxConcurrentTrials": 2}, "trial": {"template": template()}}
    names = [f"child-{number}" for number in range(children)]
    for name in names:
        kube.create(
            {"apiVersion": "sweepjob.dev/v1alpha1", "kind": "SweepJob", "metadata": {"name": name}, "spec": spec}
        )
    return names


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--trials", default=TRIALS, help="Of the large sweep.")
@click.option("--children", default=0, help="Sweeps that warm-start from it. With none, it is itself continued.")
def main(trials: int, children: int) -> None:
    with tempfile.TemporaryDirectory() as folder, installed_control_plane(Path(folder)) as plane:
        kube = Kube(plane.kubeconfig)
        LargeSweep(trials).store_on(plane)
        names = start_children(kube, children) if children else continue_it(kube, trials)
        operator, began = OperatorProcess(Release(kube.within(NAMESPACE)), Path(folder, "log")), time.monotonic()
        operator.start()
        try:
            eventually(
                lambda: (
                    len({job["metadata"]["labels"]["sweepjob.dev/sweep"] for job in kube.list("Job")}) == len(names)
                ),
                TIMEOUT,
                interval=2,
            )
            seconds, cpu = time.monotonic() - began, total(operator, "process_cpu_seconds_total")
            click.echo(f"Every sweep had a Job after {seconds:.0f} s, and {cpu:.0f} s of the operator's processor time")
            click.echo(f"Peak memory: {megabytes(operator, 'VmHWM')} MB; now {megabytes(operator, 'VmRSS')} MB")
        finally:
            operator.stop(signal.SIGTERM)


if __name__ == "__main__":
    main()
