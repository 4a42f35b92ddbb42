"""The two ways in which a batch reaches the operator."""

import http.client
import json
import os
from abc import ABC, abstractmethod
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sweepjob.api.names import REPORTS_ANNOTATION, STORED_ANNOTATION
from sweepjob.metrics.batch import ACKNOWLEDGED_ABOVE_BYTES, REPORTS_PATH, Batch, Receipt
from sweepjob.metrics.connection import exchange
from sweepjob.metrics.tls import client_context
from sweepjob.sidecar.config import CA_FILE, POD_NAME_VARIABLE, POD_NAMESPACE_VARIABLE, TOKEN_FILE, Config

_TIMEOUT = 10
_QUICK_TRIES = 6
_MAX_RETRY_AFTER = 30


class DeliveryError(Exception):
    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Set if the other side works, and only asks for a slower pace."""


class Channel(ABC):
    peer: str
    interval: float
    """The average time to leave between batches."""
    burst: int
    """How many batches may go out ahead of that pace."""

    def __init__(self, connection: http.client.HTTPConnection, credentials: Path) -> None:
        self._connection = connection
        self._token = credentials / TOKEN_FILE

    @abstractmethod
    def send(self, batch: Batch) -> Receipt:
        """Raises DeliveryError."""

    @abstractmethod
    def first(self, receipt: Receipt) -> int:
        """The number of the report with which the batch after this receipt starts."""

    @abstractmethod
    def reminder(self, unstored_bytes: int) -> float | None:
        """How long to wait, with nothing new to send, before asking again what is stored."""

    def close(self) -> None:
        self._connection.close()

    def _call(self, method: str, path: str, body: str, headers: dict[str, str]) -> Any:
        try:
            status, retry_after, reply = self._exchange(method, path, body.encode(), headers)
            if status == HTTPStatus.OK:
                return json.loads(reply)
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._connection.close()
            raise DeliveryError(str(error) or type(error).__name__) from None
        message = f"HTTP {status} {reply[:300].decode(errors='replace').strip()!r}"
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise DeliveryError(message, min(int(retry_after), _MAX_RETRY_AFTER) if retry_after.isdecimal() else 1)
        raise DeliveryError(message)

    def _exchange(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, str, bytes]:
        # The kubelet replaces the token before it expires.
        headers = headers | {"Authorization": f"Bearer {self._token.read_text().strip()}"}
        for _ in range(_QUICK_TRIES):
            response = exchange(self._connection, method, path, body, headers)
            reply = response.read()
            if response.status != HTTPStatus.SERVICE_UNAVAILABLE:
                break
            self._connection.close()  # A standby replica: a new connection may reach the leader.
        return response.status, response.getheader("Retry-After", ""), reply


class HttpChannel(Channel):
    interval = 0.06
    burst = 5

    def __init__(self, url: str, credentials: Path) -> None:
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        super().__init__(kind(parts.netloc, timeout=_TIMEOUT), credentials)
        self.peer = f"the operator at {url}"
        self._base = parts.path.rstrip("/")

    def post(self, path: str, body: str) -> Any:
        """Raises DeliveryError."""
        return self._call("POST", self._base + path, body, {"Content-Type": "application/json"})

    def send(self, batch: Batch) -> Receipt:
        reply = self.post(REPORTS_PATH, batch.encode())
        try:
            return Receipt(int(reply["received"]), int(reply["stored"]))
        except KeyError, TypeError, ValueError:
            raise DeliveryError(f"the reply {reply!r:.100} is not a receipt") from None

    def first(self, receipt: Receipt) -> int:
        return receipt.received

    def reminder(self, unstored_bytes: int) -> float | None:
        # A restarted operator has forgotten what it had not stored, and says so in its next receipt.
        # And it takes 30 s of silence to mean that the path is blocked.
        return 5 if unstored_bytes else 10


class AnnotationChannel(Channel):
    """Each batch replaces the last, which the operator may not have seen. So each holds all that is unstored."""

    peer = "the Kubernetes API server"
    interval = 0.5
    burst = 1

    def __init__(self, host: str, port: int, namespace: str, pod: str, credentials: Path) -> None:
        context = client_context(credentials / CA_FILE)
        super().__init__(http.client.HTTPSConnection(host, port, timeout=_TIMEOUT, context=context), credentials)
        self._path = f"/api/v1/namespaces/{namespace}/pods/{pod}"

    def send(self, batch: Batch) -> Receipt:
        patch = json.dumps({"metadata": {"annotations": {REPORTS_ANNOTATION: batch.encode()}}})
        headers = {
            "Content-Type": "application/merge-patch+json",
            "Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
        }
        stored = self._call("PATCH", self._path, patch, headers)["metadata"]["annotations"].get(STORED_ANNOTATION, "")
        return Receipt(batch.end, int(stored) if stored.isdecimal() else 0)

    def first(self, receipt: Receipt) -> int:
        return receipt.stored

    def reminder(self, unstored_bytes: int) -> float | None:
        return 5 if unstored_bytes > ACKNOWLEDGED_ABOVE_BYTES else None


def open_channel(config: Config) -> Channel:
    credentials = Path(config.credentials_folder)
    if config.reports_url:
        return HttpChannel(config.reports_url, credentials)
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    return AnnotationChannel(host, port, os.environ[POD_NAMESPACE_VARIABLE], os.environ[POD_NAME_VARIABLE], credentials)
