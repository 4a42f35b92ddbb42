"""Gives a trial's pod its courier."""

import math

from sweepjob.api.base import Json
from sweepjob.files.config import Config
from sweepjob.kube.cluster.views import SAVING_SECONDS
from sweepjob.kube.pod.sidecar import CREDENTIALS_VOLUME
from sweepjob.launch.launcher import escape
from sweepjob.sidecar.config import CREDENTIALS_FOLDER, RUNTIME_PYTHON


def add_courier(pod: Json, trainer: Json, config: Config) -> None:
    """It runs in the trainer's container, the one place from which all of the trainer's files can be read.

    The pod's grace period grows by the time to save, and the starter holds the trainer to its own.
    """
    grace = pod["terminationGracePeriodSeconds"]
    pod["terminationGracePeriodSeconds"] = grace + SAVING_SECONDS
    trainer["command"][1:1] = ["--courier", RUNTIME_PYTHON, escape(config.encode()), str(max(1, math.ceil(grace)))]
    # With the annotation channel, the token is one for the API server.
    if config.operator_url:
        trainer["volumeMounts"].append({"name": CREDENTIALS_VOLUME, "mountPath": CREDENTIALS_FOLDER, "readOnly": True})
