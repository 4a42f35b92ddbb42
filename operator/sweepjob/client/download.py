"""Copies a trial's output folder off its volume claim, through a pod that lives only for that."""

import io
import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

from websocket import ABNF, WebSocket, WebSocketException

from sweepjob.api.base import Json
from sweepjob.api.names import owned_by
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client.connection import Connection
from sweepjob.client.unpacking import unpack
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.launch.commands import Trainer
from sweepjob.terminal.wording import one_line

_log = logging.getLogger(__name__)

_MOUNT = "/outputs"
_STDOUT, _STDERR, _OUTCOME = b"\1", b"\2", b"\3"
_UNPRIVILEGED = 65532
_QUIET_SECONDS = 20
_START_SECONDS = 600
_LIFE_SECONDS = 6 * 3600
"""The pod ends by itself even if this process is killed, and goes with its sweep."""
_HOPELESS = ("ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", "not found")


class _UnreadableError(SweepError):
    """The pod's user may not read the files."""


def download_folder(connection: Connection, sweep: SweepJob, trial: SweepTrial, destination: Path) -> None:
    if sweep.claim_name is None:
        raise SweepError("this sweep's trials kept no files: set spec.trial.outputs.claimName in the next one")
    if trial.status.outputs is None:
        raise SweepError(f"the trial {trial.metadata.name} has no output folder: it has not started, or ran elsewhere")
    pod = _reader_pod(sweep, sweep.claim_name, trial.status.outputs)
    own = pod["spec"]["securityContext"]
    restricted = own | {"runAsNonRoot": True, "runAsUser": own.get("runAsUser") or _UNPRIVILEGED}
    try:
        _copy(connection, pod | {"spec": pod["spec"] | {"securityContext": restricted}}, destination)
    except _UnreadableError:
        if own.get("runAsUser"):
            raise
        # Some libraries save models for their owner alone. The namespace has admitted that user for the trainer.
        _copy(connection, pod, destination)


def _copy(connection: Connection, pod: Json, destination: Path) -> None:
    with _running(connection, pod) as name:
        try:
            with closing(connection.execute(name, ["tar", "-C", _MOUNT, "-cf", "-", "."])) as socket:
                unpack(io.BufferedReader(_Output(socket)), destination)
        except WebSocketException as error:
            cause = str(error).partition(" -+-")[0]
            advice = "ask an administrator for get and create on pods/exec" if "403" in cause else "try again"
            raise SweepError(f"the copy failed ({cause}): {advice}") from error


class _Output(io.RawIOBase):
    """A remote command's output, which ends in an error unless the command succeeded."""

    def __init__(self, socket: WebSocket) -> None:
        self._pieces = _stdout(socket)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size


def _stdout(socket: WebSocket) -> Iterator[bytes]:
    """Each message's first byte names its stream. The outcome comes last."""
    complaint = outcome = b""
    while (message := socket.recv_data())[0] != ABNF.OPCODE_CLOSE:
        stream, data = message[1][:1], message[1][1:]
        if stream == _STDOUT and data:
            yield data
        elif stream == _STDERR:
            complaint = (complaint + data)[:300]
        elif stream == _OUTCOME:
            outcome += data
    status = json.loads(outcome or "{}")
    if status.get("status") != "Success":
        said = complaint.decode(errors="replace") or status.get("message", "the connection was lost")
        kind = _UnreadableError if "Permission denied" in said else SweepError
        raise kind(f"tar, in the trial's image, could not pack the folder: {one_line(said)}")


def _reader_pod(sweep: SweepJob, claim: str, folder: str) -> Json:
    """Has the trainer's image and user, which the cluster is known to accept, and no privileges."""
    trainer = Trainer.find(sweep.spec.trial)
    identity = trainer.pod.get("securityContext", {}) | trainer.container.get("securityContext", {})
    container = {
        "name": "download",
        **_only(trainer.container, "image", "imagePullPolicy"),
        "command": ["sleep", str(_LIFE_SECONDS)],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "128Mi"}},
        "volumeMounts": [{"name": "outputs", "mountPath": _MOUNT, "subPath": folder, "readOnly": True}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        # Without the sweep's labels, which would make it a trial's pod to the operator.
        "metadata": _only(owned_by(sweep.metadata.name, sweep.metadata.uid, ""), "ownerReferences"),
        "spec": {
            **_only(trainer.pod, "imagePullSecrets", "serviceAccountName", "tolerations"),
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "activeDeadlineSeconds": _LIFE_SECONDS,
            "terminationGracePeriodSeconds": 0,
            "securityContext": {
                **_only(identity, "runAsUser", "runAsGroup", "runAsNonRoot", "fsGroup", "supplementalGroups"),
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [{"name": "outputs", "persistentVolumeClaim": {"claimName": claim, "readOnly": True}}],
        },
    }


def _only(fields: Json, *keys: str) -> Json:
    return {key: fields[key] for key in keys if key in fields}


@contextmanager
def _running(connection: Connection, pod: Json) -> Iterator[str]:
    # Named here, so that it can be deleted even if the answer to its creation never comes.
    name = f"sweepjob-download-{token_hex(4)}"
    path = connection.path("pods", name)
    try:
        connection.request("POST", connection.path("pods"), pod | {"metadata": pod["metadata"] | {"name": name}})
        _await_start(connection, path)
        yield name
    finally:
        try:
            with suppress(NotFoundError):
                connection.request("DELETE", path)
        except SweepError as error:
            _log.warning("the pod %s, if it was made, could not be deleted: %s", name, error)


def _await_start(connection: Connection, path: str) -> None:
    started, told = time.monotonic(), None
    while (status := connection.request("GET", path)["status"])["phase"] != "Running":
        states = [state for each in status.get("containerStatuses", ()) for state in each["state"].values()]
        unmet = [condition for condition in status.get("conditions", ()) if condition["status"] == "False"]
        telling = [*states, *unmet, status][0]
        cause = ": ".join(filter(None, (telling.get("reason"), telling.get("message")))) or status["phase"]
        waited = time.monotonic() - started
        if status["phase"] != "Pending" or any(word in cause for word in _HOPELESS) or waited > _START_SECONDS:
            raise SweepError(f"the pod that reads the volume did not start: {one_line(cause)}")
        if waited > _QUIET_SECONDS and cause != told:
            _log.warning("waiting for the pod that reads the volume: %s", told := cause)
        time.sleep(0.25)
