"""Copies a trial's output folder off its volume claim, through a pod that lives only for that."""

import io
import json
import logging
import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

from kubernetes.stream.ws_client import ERROR_CHANNEL, WSClient
from websocket import WebSocketException

from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.client.connection import Connection, owned_by
from sweepjob.engine.commands import Trainer
from sweepjob.errors import NotFoundError, SweepError

_log = logging.getLogger(__name__)

_MOUNT = "/outputs"
_NOBODY = 65532
_START_SECONDS = 600
_LIFE_SECONDS = 6 * 3600
"""The pod ends by itself even if this process is killed, and goes with its sweep."""
_HOPELESS = {"ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"}


def download_folder(connection: Connection, sweep: SweepJob, trial: SweepTrial, destination: Path) -> None:
    if sweep.spec.trial.outputs is None:
        raise SweepError("this sweep's trials kept no files: set spec.trial.outputs.claimName in the next one")
    if trial.status.outputs is None:
        raise SweepError(f"the trial {trial.metadata.name} has no output folder, because it has not started")
    with _running(connection, _reader_pod(sweep, trial.status.outputs)) as pod:
        try:
            session = connection.execute(pod, ["tar", "-C", _MOUNT, "-cf", "-", "."])
            try:
                extract(io.BufferedReader(_Output(session)), destination)
            finally:
                session.close()
        except WebSocketException as error:
            cause = str(error).partition(" -+-")[0]
            raise SweepError(f"the copy failed ({cause}): it needs permission to get and create pods/exec") from error


def extract(archive: IO[bytes], destination: Path) -> None:
    """Unpacks all of a tar stream or nothing. Nothing is written outside `destination`, whatever the stream holds."""
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination) as draft:
        try:
            with tarfile.open(fileobj=archive, mode="r|") as tar:
                tar.extractall(draft, filter=_harmless)
        except tarfile.TarError as error:
            raise SweepError(f"the folder did not arrive whole ({error}): try again") from error
        archive.read()  # The sender's verdict comes last.
        for path in Path(draft).iterdir():
            shutil.move(path, destination)


def _harmless(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
    try:
        return tarfile.data_filter(member, destination)
    except tarfile.FilterError as error:
        _log.warning("left out: %s", error)
        return None


class _Output(io.RawIOBase):
    """A remote command's output, which ends in an error unless the command succeeded."""

    def __init__(self, session: WSClient) -> None:
        self._session = session
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread:
            was_open = self._session.is_open()
            self._unread = memoryview(self._session.read_stdout(timeout=1))
            if not (self._unread or was_open):
                self._check_outcome()
                return 0
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def _check_outcome(self) -> None:
        outcome = json.loads(self._session.peek_channel(ERROR_CHANNEL) or "{}")
        if outcome.get("status") != "Success":
            said = self._session.peek_stderr().decode(errors="replace") or outcome.get("message", "connection lost")
            raise SweepError(f"tar, in the trial's image, could not pack the folder: {' '.join(said.split())[:300]}")


def _reader_pod(sweep: SweepJob, folder: str) -> Json:
    """Uses the trial's image and user, which the cluster is known to accept, and passes Pod Security `restricted`."""
    settings = sweep.spec.trial
    assert settings.template is not None
    assert settings.outputs is not None
    template = settings.template["spec"]
    trainer = template["containers"][Trainer.find(settings).position]
    identity = template.get("securityContext", {}) | trainer.get("securityContext", {})
    resources = {"cpu": "500m", "memory": "128Mi"}
    container = {
        "name": "download",
        **{key: trainer[key] for key in ("image", "imagePullPolicy") if key in trainer},
        "command": ["sleep", str(_LIFE_SECONDS)],
        "resources": {"requests": resources | {"cpu": "50m"}, "limits": resources},
        "volumeMounts": [{"name": "outputs", "mountPath": _MOUNT, "subPath": folder, "readOnly": True}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    owners = owned_by(sweep.metadata.name, sweep.metadata.uid)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"sweepjob-download-{token_hex(4)}", "ownerReferences": owners},
        "spec": {
            **{
                key: template[key]
                for key in ("imagePullSecrets", "serviceAccountName", "tolerations")
                if key in template
            },
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "activeDeadlineSeconds": _LIFE_SECONDS,
            "terminationGracePeriodSeconds": 0,
            "securityContext": {
                **{key: identity[key] for key in ("runAsGroup", "fsGroup", "supplementalGroups") if key in identity},
                "runAsNonRoot": True,
                "runAsUser": identity.get("runAsUser") or _NOBODY,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [
                {
                    "name": "outputs",
                    "persistentVolumeClaim": {"claimName": settings.outputs.claim_name, "readOnly": True},
                }
            ],
        },
    }


@contextmanager
def _running(connection: Connection, pod: Json) -> Iterator[str]:
    name = pod["metadata"]["name"]
    path = connection.path("pods", name)
    try:
        connection.request("POST", connection.path("pods"), pod)
        deadline = time.monotonic() + _START_SECONDS
        while (status := connection.request("GET", path)["status"])["phase"] != "Running":
            state = next(iter(status.get("containerStatuses", [{}])[0].get("state", {}).values()), {})
            if status["phase"] != "Pending" or state.get("reason") in _HOPELESS or time.monotonic() > deadline:
                messages = (
                    each.get("message") or each.get("reason") for each in (state, *status.get("conditions", []))
                )
                raise SweepError(
                    f"the pod that reads the volume did not start: {next(filter(None, messages), 'no cause given')}"
                )
            time.sleep(0.25)
        yield name
    finally:
        with suppress(NotFoundError):
            connection.request("DELETE", path)
