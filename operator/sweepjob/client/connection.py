"""The user's own connection to a cluster, with each failure put as one line and its fix."""

# mypy: allow-untyped-calls
import copy
import json
import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
import yaml
from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
lazy from kubernetes.stream.ws_client import create_websocket, get_websocket_url
lazy from websocket import WebSocket

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.client.scope import Scope
from sweepjob.errors import NotFoundError, SweepError, UnreachableError
from sweepjob.metrics.tls import client_context

_AS_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_PAGE_SIZE = 500
_CONNECT_SECONDS = 5
_READ_SECONDS = 70  # The API server itself gives up on a request after 60.
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_OUR_RESOURCES = ("sweepjobs", "sweeptrials", "sweeplogs")
_RETRIES = urllib3.Retry(
    total=4,
    connect=0,
    read=1,
    other=0,
    backoff_factor=0.2,
    status_forcelist=(429, 502, 503, 504),
    raise_on_status=False,
)


class RefusedError(SweepError):
    """The API server answered with an error."""

    def __init__(self, message: str, code: int, causes: list[Json]) -> None:
        super().__init__(message)
        self.code = code
        self.causes = causes


class Connection:
    """Sends plain JSON, because the generated typed calls take a second to import and refuse valid pod templates."""

    def __init__(self, scope: Scope) -> None:
        settings = client.Configuration()
        own_namespace = _load_credentials(scope, settings)
        settings.retries = _RETRIES
        self._client = client.ApiClient(settings)
        self._client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = _tls_context(settings)
        self.namespace = scope.namespace or own_namespace

    def within(self, namespace: str) -> Connection:
        """The same connection, for another namespace. An empty one stands for all."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def path(self, resource: str, *parts: str) -> str:
        """The address of a resource, or of one object of it."""
        group = f"/apis/{names.API_VERSION}" if resource in _OUR_RESOURCES else "/api/v1"
        segments = [*(["namespaces", self.namespace] if self.namespace else []), resource, *parts]
        return "/".join([group, *(quote(segment, safe="") for segment in segments)])

    def request(self, method: str, path: str, body: Json = None, **query: str | int) -> Json:
        with self._explained():
            return json.loads(self._send(method, path, body, query, _READ_SECONDS).data)

    def find(self, resource: str, name: str) -> Json:
        """That object, or None."""
        with suppress(NotFoundError):
            return self.request("GET", self.path(resource, name))
        return None

    def apply(self, path: str, body: Json) -> Json:
        """Server-side apply, in which the manifest wins over earlier edits of the fields that it gives."""
        return self.request("PATCH", path, body, fieldManager="sweepjob", force="true", fieldValidation="Strict")

    def pages(self, path: str, **query: str | int) -> Iterator[Json]:
        token = ""
        while True:
            yield (page := self.request("GET", path, limit=_PAGE_SIZE, **query, **{"continue": token}))
            if not (token := page["metadata"].get("continue")):
                return

    def items(self, path: str, **query: str | int) -> Iterator[Json]:
        return (item for page in self.pages(path, **query) for item in page["items"])

    def table(self, path: str, *columns: str, **query: str | int) -> Iterator[tuple[Json, ...]]:
        """Those of the columns that `kubectl get` shows, which spares sending the objects."""
        with self._explained():
            reply = self._send("GET", path, None, query | {"includeObject": "None"}, _READ_SECONDS, _AS_TABLE)
            table = json.loads(reply.data)
        headers = [column["name"] for column in table["columnDefinitions"]]
        pick = itemgetter(*map(headers.index, columns))
        return (pick(row["cells"]) for row in table["rows"] or ())

    def stream(self, path: str, *, patience: float | None = _READ_SECONDS, **query: str | int) -> Iterator[bytes]:
        """A reply in pieces, as they arrive."""
        with self._explained(), self._send("GET", path, None, query, patience) as response:
            yield from response.stream(2**16)

    def execute(self, pod: str, container: str, command: list[str], *, has_input: bool) -> WebSocket:
        """The bare socket, because the library's own client gathers all that has arrived in memory."""
        streams = {"stdin": str(has_input).lower(), "stdout": "true", "stderr": "true"}
        query = urlencode({"container": container, "command": command, **streams}, doseq=True)
        url, headers = self._address(f"{self.path('pods', pod, 'exec')}?{query}")
        socket: WebSocket = create_websocket(self._client.configuration, get_websocket_url(url), headers)
        socket.settimeout(_READ_SECONDS)
        return socket

    def _address(self, path: str) -> tuple[str, dict[str, str]]:
        # Asking for the token anew lets the kubeconfig's credential plugin refresh it.
        _, url, headers, _, _ = self._client.param_serialize("GET", path, auth_settings=["BearerToken"])
        return url, headers

    def _send(
        self,
        method: str,
        path: str,
        body: Json,
        query: Mapping[str, str | int],
        patience: float | None,
        accept: str = "*/*",
    ) -> Any:
        url, headers = self._address(f"{path}?{urlencode(query)}")
        patch = "application/apply-patch+yaml" if "force" in query else "application/merge-patch+json"
        headers["Content-Type"] = patch if method == "PATCH" else "application/json"
        headers["Accept"] = accept
        timeout = (_CONNECT_SECONDS, patience)
        response = self._client.call_api(method, url, headers, body, _request_timeout=timeout).response
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise self._refusal(response.status, response.data, path)
        return response

    def _refusal(self, code: int, body: bytes, path: str) -> SweepError:
        try:
            status = dict(json.loads(body))
        except TypeError, ValueError:
            status = {}
        message = " ".join(str(status.get("message") or body[:200].decode(errors="replace")).split())
        details, host = status.get("details") or {}, self._client.configuration.host
        if code == HTTPStatus.NOT_FOUND and names.GROUP in path and not details.get("name"):
            return NotFoundError(
                f"SweepJob is not installed on {host}: `helm install sweepjob charts/sweepjob` does it"
            )
        if code == HTTPStatus.NOT_FOUND:
            return NotFoundError(message)
        if code == HTTPStatus.UNAUTHORIZED:
            message = f"{host} does not accept your credentials: log in again, and check with `kubectl auth whoami`"
        elif code == HTTPStatus.FORBIDDEN and " cannot " in message:
            message += ": choose another namespace with -n, or ask an administrator for that permission"
        elif code == HTTPStatus.TOO_MANY_REQUESTS or code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return UnreachableError(f"{host} cannot answer just now ({message}): try again")
        return RefusedError(message, code, details.get("causes") or [])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, client.ApiException, json.JSONDecodeError) as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            raise UnreachableError(
                f"cannot reach the cluster at {self._client.configuration.host} ({' '.join(str(cause).split())}): "
                "check it with `kubectl cluster-info`, or choose another with --context"
            ) from error


def _tls_context(settings: client.Configuration) -> ssl.SSLContext:
    try:
        return client_context(settings.ssl_ca_cert, verify=settings.verify_ssl)
    except OSError as error:
        raise SweepError(
            f"the cluster's certificate authority cannot be read ({error}): check it with `kubectl config view`"
        ) from error


def _load_credentials(scope: Scope, settings: client.Configuration) -> str:
    """Fills in the settings as kubectl would, and gives the default namespace."""
    files = scope.kubeconfig_files()
    if not scope.has_cluster():
        looked = f"{scope.kubeconfig} does not exist" if scope.kubeconfig else "there is no kubeconfig"
        raise SweepError(f"{looked}: point KUBECONFIG at your cluster's, or use `sweepjob run`, which needs none")
    try:
        if not files:
            config.load_incluster_config(settings)
            return _OWN_NAMESPACE.read_text().strip()
        merged = KubeConfigMerger(os.pathsep.join(files))
        # kubectl takes the first file's current context, and this library would take the last one's.
        current = next(filter(None, (each.get("current-context") for each in merged.config_files.values())), None)
        contexts = [each["name"] for each in merged.config.value["contexts"]]
        if (chosen := scope.context or current) not in contexts:
            problem = f"has no context {chosen!r}" if chosen else "has no current context"
            raise SweepError(f"the kubeconfig {problem}: give --context one of {', '.join(contexts) or 'none'}")
        loader = KubeConfigLoader(merged.config, active_context=chosen, config_base_path=None)
        loader.load_and_set(settings)
        return str(loader.current_context["context"].get("namespace") or "default")
    except (config.ConfigException, yaml.YAMLError, OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise SweepError(f"the kubeconfig cannot be used ({cause}): check it with `kubectl config view`") from error
