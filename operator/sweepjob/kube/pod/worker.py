"""Turns a trainer's container into a worker's, and says where a trial finds its folders there."""

import math

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.kube.pod.keeping import Keeping, Place
from sweepjob.kube.pod.sidecar import add_token
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.launch.launcher import escape
from sweepjob.launch.orders import Orders, varying_variables
from sweepjob.launch.resources import grace_seconds, requested
from sweepjob.process.order import Order
from sweepjob.sidecar.config import CREDENTIALS_FOLDER, RUNTIME_PYTHON
from sweepjob.worker.config import WORK_FOLDER, Config

OUTPUT_DIR = "/sweepjob/outputs"
RESUME_DIR = "/sweepjob/resume"
GRACE_SECONDS = 10
"""A trainer that ignores SIGTERM holds its GPU this long."""


def add_agent(pod: Json, trainer: Json, spec: SweepSpec, operator_url: str) -> None:
    """The command and the variables that differ between trials come with each order."""
    assert spec.workers is not None
    cores = math.ceil(requested(trainer, "cpu")) or None
    # Only `mlflow` calls other servers, whose addresses may be in a Secret.
    needs_tls = operator_url.startswith("https:") or spec.metrics.source == "mlflow"
    config = Config(operator_url, spec.workers.most_trials_each, spec.workers.trials_each == "auto", cores, needs_tls)
    trainer["command"], trainer["args"] = [RUNTIME_PYTHON, "-I", "-m", "sweepjob.worker"], [escape(config.encode())]
    varying = varying_variables(trainer)
    trainer["env"] = [variable for variable in trainer.get("env", ()) if variable["name"] not in varying]
    trainer["volumeMounts"] += [
        {"name": add_volume(pod, "sweepjob-work", emptyDir={}), "mountPath": WORK_FOLDER},
        {"name": add_token(pod), "mountPath": CREDENTIALS_FOLDER, "readOnly": True},
    ]


class WorkerOrders:
    """Raises ManifestError."""

    def __init__(self, spec: SweepSpec, keeping: Keeping) -> None:
        self._orders = Orders(spec, grace_seconds(spec.trial, GRACE_SECONDS))
        self._keeping = keeping

    def order(self, attempt: Attempt) -> Order:
        passing = f"{WORK_FOLDER}/{names.job_name(attempt.trial, attempt.number)}/outputs"
        outputs = f"{OUTPUT_DIR}/{attempt.folder}" if self._keeping.place is Place.USERS_CLAIM else passing
        source = attempt.resume_from
        order = self._orders.order(attempt, outputs, f"{RESUME_DIR}/{source.trial}" if source else None)
        return order._replace(errand=self._keeping.errand(attempt))
