"""A pod that lives only while this process runs a command in it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex

from sweepjob.api.base import Json
from sweepjob.api.names import owned_by
from sweepjob.api.sweep import SweepJob
from sweepjob.client.connection import Connection
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.terminal.wording import one_line

_log = logging.getLogger(__name__)

LIFE_SECONDS = 6 * 3600
"""The pod ends by itself even if this process is killed, and goes with its sweep."""
_QUIET_SECONDS = 20
_START_SECONDS = 600
_HOPELESS = ("ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", '" not found')


class EndedError(SweepError):
    """The pod ended before it was seen to run."""


@contextmanager
def visiting(connection: Connection, sweep: SweepJob, pod: Json) -> Iterator[str]:
    # Named here, so that it can be deleted even if the answer to its creation never comes.
    name = f"sweepjob-download-{token_hex(4)}"
    path = connection.path("pods", name)
    # Without the sweep's labels, which would make it a trial's pod to the operator.
    owners = owned_by(sweep.metadata.name, sweep.metadata.uid, name)["ownerReferences"]
    metadata = pod.get("metadata", {}) | {"name": name, "ownerReferences": owners}
    spec = pod["spec"] | {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": LIFE_SECONDS,
        "terminationGracePeriodSeconds": 0,
    }
    try:
        connection.request(
            "POST", connection.path("pods"), {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        )
        await_start(connection, path)
        yield name
    finally:
        try:
            with suppress(NotFoundError):
                connection.request("DELETE", path)
        except SweepError as error:
            _log.warning("the pod %s, if it was made, could not be deleted: %s", name, error)


def await_start(connection: Connection, path: str) -> None:
    started, told = time.monotonic(), None
    while (status := connection.request("GET", path)["status"])["phase"] != "Running":
        states = [state for each in status.get("containerStatuses", ()) for state in each["state"].values()]
        unmet = [condition for condition in status.get("conditions", ()) if condition["status"] == "False"]
        telling = [*states, *unmet, status][0]
        cause = ": ".join(filter(None, (telling.get("reason"), telling.get("message")))) or status["phase"]
        waited = time.monotonic() - started
        if status["phase"] != "Pending" or any(word in cause for word in _HOPELESS) or waited > _START_SECONDS:
            kind = SweepError if status["phase"] == "Pending" else EndedError
            raise kind(f"the pod that reads the files did not start: {one_line(cause)}")
        if waited > _QUIET_SECONDS and cause != told:
            _log.warning("waiting for the pod that reads the files: %s", told := cause)
        time.sleep(0.25)
