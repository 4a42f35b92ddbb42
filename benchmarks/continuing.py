"""How long it takes to retry a trial, send new code and widen the space of a sweep that has ended.

From the repository's root: python -m benchmarks.continuing [TRIALS ...]
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.commands import SWEEPJOB, TRAINER, Seconds, seconds
from benchmarks.large_sweep import NAME, LargeSweep
from sweepjob.local.store import Store
from tests.support.control_plane import ControlPlane, installed_control_plane
from tests.support.kube import Kube
from tests.support.operator import OperatorProcess
from tests.support.release import NAMESPACE, Release
from tests.support.waiting import eventually

TRAIN = {"name": "train", "image": "train", "command": ["awk", f"{TRAINER} # SWEEP_PARAMETERS"]}
"""Naming that variable keeps flags from being appended."""


def widen(manifest: dict[str, Any], folder: Path) -> None:
    """Writes the sweep with a trainer that this machine can run, a wider space and one more trial."""
    spec = manifest["spec"]
    spec["trial"]["template"]["spec"]["containers"] = [TRAIN]
    spec["searchSpace"]["p0"]["max"] += 1
    spec["limits"]["maxTotalTrials"] += 1
    sweep = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": {"name": NAME}, "spec": spec}
    (folder / "sweep.json").write_text(json.dumps(sweep))


def locally(sweep: LargeSweep, folder: Path) -> Iterator[tuple[str, Seconds]]:
    sweep.store_in(folder)
    widen(Store(folder, NAME).sweep().to_dict(), folder)
    yield "run, with a wider space and one more trial", seconds(folder, SWEEPJOB, "run", "sweep.json", runs=1)
    yield "retry, to the end of the trial", seconds(folder, SWEEPJOB, "retry", NAME, "0", runs=1)


def on_a_cluster(sweep: LargeSweep, plane: ControlPlane, folder: Path) -> Iterator[tuple[str, Seconds]]:
    kube = Kube(plane.kubeconfig)
    sweep.store_on(plane)
    (folder / "code").mkdir()
    (folder / "code/train.py").write_text("print()")
    widen(kube.get("SweepJob", NAME), folder)
    commands = {
        "retry, of a sweep that has ended": ("retry", NAME, "0"),
        "retry, of a sweep that runs": ("retry", NAME, "1"),
        "submit --code, with a wider space": ("submit", "sweep.json", "--code", "code"),
    }
    with OperatorProcess(Release(kube.within(NAMESPACE)), folder / "log") as operator:
        operator.await_leadership()
        for jobs, (label, command) in enumerate(commands.items(), 1):
            used = operator.metric("process_cpu_seconds_total")
            yield label, seconds(folder, SWEEPJOB, *command, "--kubeconfig", plane.kubeconfig, runs=1)
            began = time.perf_counter()
            eventually(lambda jobs=jobs: len(kube.list("Job")) >= jobs, timeout=600)
            used = operator.metric("process_cpu_seconds_total") - used
            yield "  the operator, until there is a Job", Seconds(time.perf_counter() - began, used)
        operator.log_path.write_text("")


def main() -> None:
    for trials in map(int, sys.argv[1:] or (20, 2000)):
        print(f"{trials} trials: seconds by the clock, and of the processor")
        sweep = LargeSweep(trials)
        with tempfile.TemporaryDirectory() as folder, installed_control_plane(Path(folder)) as plane:
            for place in ("local", "cluster"):
                Path(folder, place).mkdir()
            measures = locally(sweep, Path(folder, "local")), on_a_cluster(sweep, plane, Path(folder, "cluster"))
            for label, elapsed in (each for measure in measures for each in measure):
                print(f"{elapsed.clock:8.2f} {elapsed.processor:8.2f}  {label}", flush=True)


if __name__ == "__main__":
    main()
