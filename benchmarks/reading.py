"""What it costs to read a sweep of 20,000 trials, on this machine and from a real API server.

From the repository's root, on Linux, with 6 GB of memory free: python -m benchmarks.reading
"""

import os
import pty
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands import SWEEPJOB
from benchmarks.large_sweep import NAME, LargeSweep
from sweepjob.api.sweep import SweepStatus
from sweepjob.api.trial import SweepTrial
from sweepjob.local import locks
from sweepjob.local.store import Store
from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube

RUNS = 5
_FRAME_END = b"not shown"
_PAUSE_BETWEEN_FRAMES = 1


class Cost(NamedTuple):
    """Seconds by the clock and of two processes' processor time, and the command's peak memory."""

    clock: float
    command: float
    server: float
    mebibytes: float = 0

    def since(self, start: Cost, pause: float = 0) -> Cost:
        return self._replace(
            clock=self.clock - start.clock - pause,
            command=self.command - start.command,
            server=self.server - start.server,
        )


class Place(NamedTuple):
    """The options that lead to the sweep, and the API server's process if it is on a cluster."""

    options: tuple[str | Path, ...]
    server: int | None = None

    def now(self, command: int | None = None) -> Cost:
        return Cost(time.perf_counter(), _processor_seconds(command), _processor_seconds(self.server))


def _processor_seconds(pid: int | None) -> float:
    if pid is None:
        return 0
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def _on_a_terminal(place: Place, *command: str) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The command's process and what it prints. An installed package has its bytecode, so this one may keep its."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "160", "LINES": "50", "PYTHONDONTWRITEBYTECODE": ""}

    def output() -> Iterator[bytes]:
        with suppress(OSError):  # That is how a terminal tells of the end.
            while True:
                yield os.read(ours, 2**16)

    with subprocess.Popen([SWEEPJOB, *command, NAME, *place.options], stdout=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield process.pid, output()
        finally:
            process.kill()
            os.close(ours)


def whole(place: Place, *command: str) -> Cost:
    start, peak = place.now(), 0.0
    with _on_a_terminal(place, *command) as (pid, output):
        # A child's `ru_maxrss` would count this process's memory from before the exec.
        for _ in output:
            with suppress(IndexError):
                peak = _peak_mebibytes(pid)
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT).si_status:
            raise RuntimeError(f"{command} failed")
        return place.now(pid).since(start)._replace(mebibytes=peak)


def frames(place: Place, count: int) -> list[Cost]:
    start, costs = place.now(), []
    with _on_a_terminal(place, "watch") as (pid, output):
        for piece in output:
            if _FRAME_END in piece:
                end = place.now(pid)._replace(mebibytes=_peak_mebibytes(pid))
                costs.append(end.since(start, _PAUSE_BETWEEN_FRAMES if costs else 0))
                start = end
            if len(costs) == count:
                return costs
    raise RuntimeError("`watch` ended early")


def show(label: str, costs: list[Cost]) -> None:
    clock, command, server, mebibytes = map(statistics.median, zip(*costs, strict=True))
    print(f"{clock:7.2f} {command:7.2f} {server:7.2f} {mebibytes:5.0f}  {label}", flush=True)


def measure_ended(place: Place) -> None:
    for command in ("best", "trials --limit 20", "trials --limit 20 --phase stopped"):
        show(command, [whole(place, *command.split()) for _ in range(RUNS)])
    show("watch, to its exit", [whole(place, "watch")])


def measure_running(place: Place) -> None:
    show("watch, first frame", [frames(place, 1)[0] for _ in range(RUNS)])
    show("watch, each later frame", frames(place, 1 + RUNS)[1:])


def locally(sweep: LargeSweep, project: Path) -> None:
    place, store = Place(("--folder", project)), Store(project, NAME)
    measure_ended(place)
    status, records = sweep.while_running(NAME)
    store.save(SweepStatus.model_validate(status), map(SweepTrial.model_validate, records), time.time())
    with locks.exclusive(store):
        measure_running(place)


def on_cluster(sweep: LargeSweep, kube: Kube, server: int) -> None:
    place, uid = Place(("--kubeconfig", kube.kubeconfig), server), kube.get("SweepJob", NAME)["metadata"]["uid"]
    measure_ended(place)
    status, records = sweep.while_running(uid)
    kube.patch("SweepJob", NAME, {"status": status}, "status")
    for record in records:
        kube.patch("SweepTrial", record["metadata"]["name"], {"status": record["status"]}, "status")
    measure_running(place)


def main() -> None:
    sweep = LargeSweep()
    print("Seconds by the clock, of the command's processor time and of the API server's, and peak MiB")
    with tempfile.TemporaryDirectory() as name:
        sweep.store_in(folder := Path(name))
        print("Local")
        locally(sweep, folder)
        with installed_control_plane(folder) as plane:
            sweep.store_on(plane)
            print("On a cluster")
            on_cluster(sweep, Kube(plane.kubeconfig), plane.apiserver_pid)


if __name__ == "__main__":
    main()
