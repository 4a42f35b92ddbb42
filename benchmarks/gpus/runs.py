"""Runs one workload on one contestant, and watches from outside, the same way for all."""

import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.gpus.contestants import NAME, Contestant, Json, Workload
from tests.support.clusters import GPUS
from tests.support.kube import Kube
from tests.support.prerequisites import tool
from tests.support.waiting import eventually

Event = tuple[float, str, Json]
"""When a watch told of it, its type and its object."""


@dataclass
class Run:
    applied_at: float
    finished_at: float
    journals: dict[str, dict[str, float]]
    """By pod, the last time that its trainer noted each event."""
    pods: list[Event]
    jobs: list[Event]
    writes: Counter[str]
    best_score: float | None

    def moments(self, event: str) -> list[float]:
        return sorted(journal[event] for journal in self.journals.values() if event in journal)

    @property
    def idle_seconds(self) -> float:
        """The Nth trainer to end hands its GPU to the Nth to begin after the first wave."""
        return median(
            began - ended for began, ended in zip(self.moments("began")[GPUS:], self.moments("ended"), strict=False)
        )

    @property
    def gpu_seconds(self) -> float:
        """The scheduler counts a GPU as taken from a pod's binding until the pod has ended or is gone."""
        taken: dict[str, float] = {}
        freed: dict[str, float] = {}
        for moment, kind, pod in self.pods:
            name = pod["metadata"]["name"]
            if name in self.journals and "nodeName" in pod["spec"]:
                taken.setdefault(name, moment)
                if kind == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed"):
                    freed.setdefault(name, moment)
        return sum(freed.get(name, self.finished_at) - moment for name, moment in taken.items())

    def seconds_from_losing(self) -> tuple[list[float], list[float]]:
        """For each loser, until the watch showed its Job deleted, and until its last sign of life."""
        deleted_at = {job["metadata"]["name"]: moment for moment, kind, job in self.jobs if kind == "DELETED"}
        losers = {pod.rpartition("-")[0]: journal for pod, journal in self.journals.items() if "lost" in journal}
        return (
            [deleted_at[job] - journal["lost"] for job, journal in losers.items()],
            [journal["alive"] - journal["lost"] for journal in losers.values()],
        )


def run(admin: Kube, contestant: Contestant, workload: Workload, seed: int) -> Run:
    with (
        admin.new_namespace({"katib.kubeflow.org/metrics-collector-injection": "enabled"}) as kube,
        tempfile.TemporaryDirectory() as name,
        _watching(kube, "/api/v1", "pods") as pods,
        _watching(kube, "/apis/batch/v1", "jobs") as jobs,
    ):
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(Path(__file__).with_name("trainer.py"), folder)
        header = {"apiVersion": contestant.api_version, "kind": contestant.kind, "metadata": {"name": NAME}}
        manifest = json.dumps(header | {"spec": contestant.spec(workload, name, seed)})
        writes, applied_at = contestant.writes(), time.time()
        kube.kubectl("apply", "--filename", "-", input=manifest)
        eventually(lambda: kube.get(contestant.kind, NAME)["status"]["completionTime"], timeout=1800, interval=0.5)
        finished_at, status = time.time(), kube.get(contestant.kind, NAME)["status"]
        assert not any((each["type"], each["status"]) == ("Failed", "True") for each in status["conditions"]), status
        journals = _read_journals(folder)
        result = Run(
            applied_at, finished_at, journals, pods, jobs, contestant.writes() - writes, contestant.best_score(status)
        )
        kube.kubectl("delete", contestant.kind, NAME, "--cascade=foreground")
    eventually(lambda: not admin.exists("Namespace", kube.namespace), timeout=300, interval=1)
    return result


def _read_journals(folder: Path) -> dict[str, dict[str, float]]:
    journals: dict[str, dict[str, float]] = defaultdict(dict)
    for path in folder.glob("*.journal"):
        for event, moment in map(str.split, path.read_text().splitlines()):
            journals[path.stem][event] = float(moment)
    return dict(journals)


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
