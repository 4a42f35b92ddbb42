"""Runs one workload on one contestant, and watches from outside, the same way for all."""

import json
import math
import shutil
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.gpus.contestants import GPU, NAME, Contestant, Json, Workload
from benchmarks.local import TRAINERS
from benchmarks.trainers import journal
from benchmarks.trainers.journal import Entry
from tests.support.kube import Kube
from tests.support.prerequisites import tool
from tests.support.waiting import eventually

Event = tuple[float, str, Json]
"""When a watch told of it, its type and its object."""


@dataclass
class Run:
    workload: Workload
    applied_at: float
    finished_at: float
    journal: list[Entry]
    pods: list[Event]
    jobs: list[Event]
    writes: Counter[str]
    status: Json
    best_score: float | None

    def moments(self, event: str) -> list[float]:
        return [entry.time for entry in self.journal if entry.event == event]

    @property
    def seconds(self) -> float:
        return self.finished_at - self.applied_at

    @property
    def trainer_seconds(self) -> float:
        began_at = {entry.trial: entry.time for entry in self.journal if entry.event == "began"}
        return median(entry.time - began_at[entry.trial] for entry in self.journal if entry.event == "ended")

    @property
    def late_trials_a_second(self) -> float:
        """Over the second half, which leaves out what is paid once for the whole sweep."""
        ends = self.moments("ended")
        half = len(ends) // 2
        return half / (ends[-1] - ends[-1 - half])

    @property
    def idle_seconds(self) -> float:
        """The Nth trainer to end hands its GPU to the Nth to begin after the first wave."""
        later = self.moments("began")[self.workload.slots :]
        return median(began - ended for began, ended in zip(later, self.moments("ended"), strict=False))

    @property
    def gpu_seconds(self) -> float:
        return sum(freed - taken for taken, freed in _holdings(self.pods))

    def seconds_from_losing(self) -> tuple[list[float], list[float]]:
        """For each loser, until the watch showed its Job deleted, and until its last sign of life."""
        deleted_at = {job["metadata"]["name"]: moment for moment, kind, job in self.jobs if kind == "DELETED"}
        alive_at = {entry.host: entry.time for entry in self.journal if entry.event == "alive"}
        losses = [entry for entry in self.journal if entry.event == "lost"]
        return (
            [deleted_at[loss.host.rpartition("-")[0]] - loss.time for loss in losses],
            [alive_at[loss.host] - loss.time for loss in losses],
        )


def _holdings(pods: list[Event]) -> list[tuple[float, float]]:
    """The scheduler counts a GPU as taken from a pod's binding until the pod has ended or is gone."""
    taken: dict[str, float] = {}
    freed: dict[str, float] = {}
    for moment, kind, pod in pods:
        name, spec = pod["metadata"]["name"], pod["spec"]
        if "nodeName" in spec and any(GPU in each["resources"].get("limits", ()) for each in spec["containers"]):
            taken.setdefault(name, moment)
            if kind == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed"):
                freed.setdefault(name, moment)
    return [(moment, freed.get(name, math.inf)) for name, moment in taken.items()]


def run(
    admin: Kube, contestant: Contestant, workload: Workload, meanwhile: Callable[[Path], None] | None = None
) -> Run:
    """`meanwhile` is given the trainers' journal."""
    with (
        contestant.configured(),
        admin.new_namespace({"katib.kubeflow.org/metrics-collector-injection": "enabled"}) as kube,
        tempfile.TemporaryDirectory() as folder,
        _watching(kube, "/api/v1", "pods") as pods,
        _watching(kube, "/apis/batch/v1", "jobs") as jobs,
    ):
        shutil.copytree(TRAINERS, folder, dirs_exist_ok=True)
        Path(folder, "train.py").write_text(workload.script())
        path = Path(folder, "journal")
        path.touch()
        header = {"apiVersion": contestant.api_version, "kind": contestant.kind, "metadata": {"name": NAME}}
        manifest = json.dumps(header | {"spec": contestant.spec(workload, folder)})
        writes, applied_at = contestant.writes(), time.time()
        kube.kubectl("apply", "--filename", "-", input=manifest)
        if meanwhile:
            meanwhile(path)
        eventually(lambda: kube.get(contestant.kind, NAME)["status"]["completionTime"], timeout=1800, interval=0.25)
        finished_at, status = time.time(), kube.get(contestant.kind, NAME)["status"]
        assert not any((each["type"], each["status"]) == ("Failed", "True") for each in status["conditions"]), status
        eventually(lambda: all(freed < math.inf for _, freed in _holdings(pods)), timeout=120)
        entries, writes = journal.read(path), contestant.writes() - writes
        result = Run(
            workload, applied_at, finished_at, entries, pods, jobs, writes, status, contestant.best_score(status)
        )
        assert len(result.moments("began")) == workload.trials, "a trial was left out or ran twice"
        kube.kubectl("delete", contestant.kind, NAME, "--cascade=foreground")
    eventually(lambda: not admin.exists("Namespace", kube.namespace), timeout=300, interval=1)
    return result


@contextmanager
def _watching(kube: Kube, group: str, plural: str) -> Iterator[list[Event]]:
    events: list[Event] = []
    command = [tool("kubectl"), "get", "--raw", f"{group}/namespaces/{kube.namespace}/{plural}?watch=true"]
    with subprocess.Popen(command, env=kube.environment, stdout=subprocess.PIPE) as watch:

        def read() -> None:
            events.extend((time.time(), each["type"], each["object"]) for each in map(json.loads, watch.stdout or ()))

        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield events
        finally:
            watch.terminate()
            reader.join()
