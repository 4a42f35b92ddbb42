"""Three ways to run the same trials on four GPUs."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple

from sweepjob.api.names import API_VERSION
from tests.support.clusters import DIGITS_IMAGE, GPUS
from tests.support.kube import Kube
from tests.support.operator import samples

Json = Any
NAME = "bench"
MOUNT = "/bench"
MIN_TRIALS, DELAY = 3, 5
RATES, WIDTHS = (1e-4, 1), (16, 64, 128)


class Workload(NamedTuple):
    trainer: str
    """A function in trainer.py."""
    trials: int
    policy: Json = None


MEDIAN = {"type": "median", "delayEvaluation": DELAY, "minTrials": MIN_TRIALS}


def pod_template(workload: Workload, folder: str, *arguments: str) -> Json:
    container = {
        "name": "train",
        "image": DIGITS_IMAGE,
        "imagePullPolicy": "Never",
        "command": ["python", "-u", f"{MOUNT}/trainer.py", workload.trainer, *arguments],
        # Katib's collector runs as root, and a trainer of another user cannot be stopped early.
        "securityContext": {"runAsUser": 0},
        "resources": {"limits": {"nvidia.com/gpu": 1}},
        "volumeMounts": [{"name": NAME, "mountPath": MOUNT}],
    }
    volumes = [{"name": NAME, "hostPath": {"path": folder}}]
    return {"spec": {"restartPolicy": "Never", "containers": [container], "volumes": volumes}}


class Contestant(ABC):
    api_version: str
    kind: str

    def __init__(self, admin: Kube) -> None:
        self._admin = admin

    @abstractmethod
    def spec(self, workload: Workload, folder: str, seed: int) -> Json: ...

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

    def spec(self, workload: Workload, folder: str, seed: int) -> Json:
        template = pod_template(workload, folder)
        return {"completionMode": "Indexed", "completions": workload.trials, "parallelism": GPUS, "template": template}


class SweepJob(Contestant):
    api_version, kind = API_VERSION, "SweepJob"

    def spec(self, workload: Workload, folder: str, seed: int) -> Json:
        return {
            "objective": {"primaryMetric": "accuracy", "goal": "maximize"},
            "searchSpace": {
                "learning_rate": {"type": "loguniform", "min": RATES[0], "max": RATES[1]},
                "hidden_units": {"type": "choice", "values": WIDTHS},
            },
            "sampling": {"algorithm": "random", "seed": seed},
            "earlyTermination": workload.policy,
            "limits": {"maxTotalTrials": workload.trials, "maxConcurrentTrials": GPUS},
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


class Katib(Contestant):
    """With its default collector, which reads what the trainer prints."""

    api_version, kind = "kubeflow.org/v1beta1", "Experiment"

    def spec(self, workload: Workload, folder: str, seed: int) -> Json:
        names = ("learning_rate", "hidden_units")
        template = pod_template(workload, folder, *(f"--{name}=${{trialParameters.{name}}}" for name in names))
        rates = {"min": str(RATES[0]), "max": str(RATES[1]), "distribution": "logUniform"}
        median = {
            "algorithmName": "medianstop",
            "algorithmSettings": _settings(min_trials_required=MIN_TRIALS, start_step=DELAY),
        }
        return {
            "objective": {"type": "maximize", "objectiveMetricName": "accuracy"},
            "parameters": [
                {"name": names[0], "parameterType": "double", "feasibleSpace": rates},
                {"name": names[1], "parameterType": "categorical", "feasibleSpace": {"list": list(map(str, WIDTHS))}},
            ],
            "algorithm": {"algorithmName": "random", "algorithmSettings": _settings(random_state=seed)},
            "earlyStopping": median if workload.policy else None,
            "maxTrialCount": workload.trials,
            "maxFailedTrialCount": 1,
            "parallelTrialCount": GPUS,
            "trialTemplate": {
                # Otherwise a stopped trial's Job goes before its metrics are read, and its slot is never refilled.
                "retain": bool(workload.policy),
                "primaryContainerName": "train",
                "trialParameters": [{"name": name, "reference": name} for name in names],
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


def _settings(**values: int) -> Json:
    return [{"name": name, "value": str(value)} for name, value in values.items()]
