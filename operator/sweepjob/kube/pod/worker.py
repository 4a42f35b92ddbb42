"""Turns a trainer's container into a worker's, and says where a trial finds its folders there."""

import math

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.launch.launcher import escape
from sweepjob.launch.orders import Orders, varying_variables
from sweepjob.launch.resources import grace_seconds, requested
from sweepjob.metrics.batch import TOKEN_AUDIENCE
from sweepjob.process.order import Order
from sweepjob.sidecar.config import RUNTIME_FOLDER, TOKEN_FILE, TOOLS_FOLDER
from sweepjob.worker.config import CREDENTIALS_FOLDER, WORK_FOLDER, Config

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
    python = f"{TOOLS_FOLDER}/{RUNTIME_FOLDER}/bin/python"
    trainer["command"], trainer["args"] = [python, "-I", "-m", "sweepjob.worker"], [escape(config.encode())]
    varying = varying_variables(trainer)
    trainer["env"] = [variable for variable in trainer.get("env", ()) if variable["name"] not in varying]
    token = {"serviceAccountToken": {"path": TOKEN_FILE, "expirationSeconds": 3600, "audience": TOKEN_AUDIENCE}}
    credentials = add_volume(pod, "sweepjob-credentials", projected={"sources": [token]})
    trainer["volumeMounts"] += [
        {"name": add_volume(pod, "sweepjob-work", emptyDir={}), "mountPath": WORK_FOLDER},
        {"name": credentials, "mountPath": CREDENTIALS_FOLDER, "readOnly": True},
    ]


class WorkerOrders:
    """Raises ManifestError."""

    def __init__(self, spec: SweepSpec) -> None:
        self._orders = Orders(spec, grace_seconds(spec.trial, GRACE_SECONDS))
        self._keeps_outputs = spec.trial.outputs is not None

    def order(self, attempt: Attempt) -> Order:
        passing = f"{WORK_FOLDER}/{names.job_name(attempt.trial, attempt.number)}/outputs"
        outputs = f"{OUTPUT_DIR}/{attempt.folder}" if self._keeps_outputs else passing
        source = attempt.resume_from
        return self._orders.order(attempt, outputs, f"{RESUME_DIR}/{source.trial}" if source else None)
