"""Ways to run the same trials on the same GPUs."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.trainers import journal
from sweepjob.api.names import API_VERSION
from tests.support.clusters import DIGITS_IMAGE, GPUS
from tests.support.kube import Kube
from tests.support.operator import samples

Json = Any
NAME = "bench"
MOUNT = "/bench"
GPU = "nvidia.com/gpu"
MIN_TRIALS, DELAY = 3, 5
MEDIAN = {"type": "median", "delayEvaluation": DELAY, "minTrials": MIN_TRIALS}
_SITE_PACKAGES = "/usr/local/lib/python3.15/site-packages"


class Workload(NamedTuple):
    trainer: str
    """A function in trainers/in_pod.py. It makes its own draws, and ignores the tuner's one parameter."""
    trials: int
    seed: int
    policy: Json = None
    metric: str = "loss"
    goal: str = "minimize"
    slots: int = min(GPUS, os.process_cpu_count() or 1)
    """How many trainers run at once. The node's GPUs are divided among them, and each share counts as one."""
    libraries: Path | None = None
    """A folder on the node that replaces the image's installed packages."""
    imports: str = ""
    """Those at the top of the script, as any would have them."""

    def script(self) -> str:
        call = f"in_pod.{self.trainer}(in_pod.next_draw('{self.seed}'))"
        return "\n".join([self.imports, "import in_pod", "in_pod.note('began')", call, "in_pod.note('ended')"])


def pod_template(workload: Workload, folder: str, *arguments: str) -> Json:
    mounts = {NAME: (folder, MOUNT)}
    if workload.libraries:
        mounts["libraries"] = (str(workload.libraries), _SITE_PACKAGES)
    container = {
        "name": "train",
        "image": DIGITS_IMAGE,
        "imagePullPolicy": "Never",
        "command": ["python", "-u", f"{MOUNT}/train.py", *arguments],
        "env": [{"name": journal.VARIABLE, "value": f"{MOUNT}/journal"}],
        # Katib's collector runs as root, and a trainer of another user cannot be stopped early.
        "securityContext": {"runAsUser": 0},
        "resources": {"requests": {"cpu": "250m"}, "limits": {GPU: GPUS // workload.slots}},
        "volumeMounts": [{"name": name, "mountPath": inside} for name, (_, inside) in mounts.items()],
    }
    volumes = [{"name": name, "hostPath": {"path": outside}} for name, (outside, _) in mounts.items()]
    return {"spec": {"restartPolicy": "Never", "containers": [container], "volumes": volumes}}


class Contestant(ABC):
    api_version: str
    kind: str

    def __init__(self, admin: Kube) -> None:
        self._admin = admin

    @abstractmethod
    def spec(self, workload: Workload, folder: str) -> Json: ...

    def can_run(self, workload: Workload) -> bool:
        return True

    @contextmanager
    def configured(self) -> Iterator[None]:
        yield

    def best_score(self, status: Json) -> float | None:
        return None

    def writes(self) -> Counter[str]:
        """How many writes its controller has sent to the API server so far, by kind of request."""
        return Counter()

    def _samples(self, component: str, port: int, name: str) -> Json:
        (pod,) = self._admin.request("GET", "/api/v1/pods", labelSelector=component).json()["items"]
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
        return samples(self._admin.request("GET", f"{path}:{port}/proxy/metrics").text, name)


class BareJob(Contestant):
    """It has no metrics and no operator."""

    api_version, kind = "batch/v1", "Job"

    def can_run(self, workload: Workload) -> bool:
        return not workload.policy

    def spec(self, workload: Workload, folder: str) -> Json:
        return {
            "completionMode": "Indexed",
            "completions": workload.trials,
            "parallelism": workload.slots,
            "template": pod_template(workload, folder),
        }


class Jobs(Contestant):
    """SweepJob with a Job for each trial."""

    api_version, kind = API_VERSION, "SweepJob"

    def spec(self, workload: Workload, folder: str) -> Json:
        return {
            "objective": {"primaryMetric": workload.metric, "goal": workload.goal},
            "searchSpace": {"unused": {"type": "uniform", "min": 0, "max": 1}},
            "sampling": {"algorithm": "random"},
            "earlyTermination": workload.policy,
            "limits": {"maxTotalTrials": workload.trials, "maxConcurrentTrials": workload.slots},
            "trial": {"template": pod_template(workload, folder)},
        }

    def best_score(self, status: Json) -> float:
        return float(status["bestTrial"]["score"])

    def writes(self) -> Counter[str]:
        requests = self._samples("app.kubernetes.io/instance=sweepjob", 8081, "sweepjob_api_requests_total")
        # A TokenReview is a POST, but only a question: nothing is stored.
        return Counter(
            {
                "{method} {resource}".format(**each.labels): each.value
                for each in requests
                if each.labels["method"] != "GET" and each.labels["resource"] not in ("leases", "tokenreviews")
            }
        )


class Workers(Jobs):
    """SweepJob with a worker for each slot, which runs one trial at a time."""

    def spec(self, workload: Workload, folder: str) -> Json:
        return super().spec(workload, folder) | {"workers": {"count": workload.slots, "trialsEach": 1}}


class Katib(Contestant):
    """As it comes, with its default collector, which reads what the trainer prints."""

    api_version, kind = "kubeflow.org/v1beta1", "Experiment"

    def spec(self, workload: Workload, folder: str) -> Json:
        template = pod_template(workload, folder, "--unused=${trialParameters.unused}")
        median = {
            "algorithmName": "medianstop",
            "algorithmSettings": _settings(min_trials_required=MIN_TRIALS, start_step=DELAY),
        }
        return {
            "objective": {"type": workload.goal, "objectiveMetricName": workload.metric},
            "parameters": [{"name": "unused", "parameterType": "double", "feasibleSpace": {"min": "0", "max": "1"}}],
            "algorithm": {"algorithmName": "random"},
            "earlyStopping": median if workload.policy else None,
            "maxTrialCount": workload.trials,
            "maxFailedTrialCount": 1,
            "parallelTrialCount": workload.slots,
            "trialTemplate": {
                # Otherwise a stopped trial's Job goes before its metrics are read, and its slot is never refilled.
                "retain": bool(workload.policy),
                "primaryContainerName": "train",
                "trialParameters": [{"name": "unused", "reference": "unused"}],
                "trialSpec": {
                    "apiVersion": "batch/v1",
                    "kind": "Job",
                    "spec": {"backoffLimit": 0, "template": template},
                },
            },
        }

    def best_score(self, status: Json) -> float:
        return float(status["currentOptimalTrial"]["observation"]["metrics"][0]["max"])

    def writes(self) -> Counter[str]:
        writes: Counter[str] = Counter()
        for each in self._samples("katib.kubeflow.org/component=controller", 8080, "rest_client_requests_total"):
            if each.labels["method"] != "GET":
                writes[each.labels["method"]] += each.value
        return writes


class TunedKatib(Katib):
    """At its best. Its suggestion pod is probed every second, and a spare trial's pod waits for each slot.

    Its own containers are not held to half a core.
    """

    def spec(self, workload: Workload, folder: str) -> Json:
        return super().spec(workload, folder) | {"parallelTrialCount": min(2 * workload.slots, workload.trials)}

    @contextmanager
    def configured(self) -> Iterator[None]:
        kube, key = self._admin.within("kubeflow"), "katib-config.yaml"
        original = kube.get("ConfigMap", "katib-config")["data"][key]
        config = yaml.safe_load(original)
        for container in chain.from_iterable(config["runtime"].values()):
            container.setdefault("resources", {}).setdefault("limits", {})["cpu"] = str(os.process_cpu_count())
        for container in config["runtime"]["suggestions"]:
            container["readinessProbe"] = {"tcpSocket": {"port": 6789}, "periodSeconds": 1}
        kube.patch("ConfigMap", "katib-config", {"data": {key: yaml.safe_dump(config)}})
        try:
            yield
        finally:
            kube.patch("ConfigMap", "katib-config", {"data": {key: original}})


def _settings(**values: int) -> Json:
    return [{"name": name, "value": str(value)} for name, value in values.items()]


CONTESTANTS = {"workers": Workers, "jobs": Jobs, "bare-job": BareJob, "katib": Katib, "katib-tuned": TunedKatib}
