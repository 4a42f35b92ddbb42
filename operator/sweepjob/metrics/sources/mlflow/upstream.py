"""The connection to the user's own tracking server."""

import base64
import http.client
import threading
from collections.abc import Iterator, Mapping
from urllib.parse import SplitResult, unquote, urlsplit
lazy from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from sweepjob.metrics.connection import exchange
from sweepjob.metrics.sources.mlflow.access import CA_BUNDLE, CLIENT_CERTIFICATE, INSECURE_TLS, SERVER_CERTIFICATE
from sweepjob.metrics.tls import client_context

_TIMEOUT = 120
"""As long as MLflow's client waits."""


class Upstream:
    """Reaches the server as MLflow's client would with the trainer's `environment`."""

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self._url = urlsplit(url)
        self._environment = environment
        self._host = self._url.netloc.rpartition("@")[2]
        self.name = f"{self._url.scheme}://{self._host}"
        """Safe to show: it holds no password."""
        self._proxy = self._find_proxy()
        self._connections = threading.local()

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Iterator[bytes],
        headers: Mapping[str, str],
        timeout: float | None = None,
    ) -> http.client.HTTPResponse:
        """Read the response to its end before this thread's next request. Raises OSError."""
        target = self._url.path.rstrip("/") + path
        headers = _basic_authorization("authorization", self._url) | dict(headers)
        if self._proxy and self._url.scheme == "http":
            target = self.name + target
            headers |= _basic_authorization("proxy-authorization", self._proxy)
        try:
            connection = (None if timeout else getattr(self._connections, "kept", None)) or self._connect(timeout)
            self._connections.kept = None
            response = exchange(connection, method, target, body, headers)
        except (http.client.HTTPException, ValueError) as error:
            raise ConnectionError(repr(error)) from None
        self._connections.kept = None if timeout else connection
        return response

    def _connect(self, timeout: float | None) -> http.client.HTTPConnection:
        host = self._proxy.netloc.rpartition("@")[2] if self._proxy else self._host
        if self._url.scheme == "http":
            return http.client.HTTPConnection(host, timeout=timeout or _TIMEOUT)
        authorities = self._environment.get(SERVER_CERTIFICATE) or self._environment.get(CA_BUNDLE)
        is_insecure = self._environment.get(INSECURE_TLS, "").lower() in ("true", "1")
        context = client_context(authorities or None, verify=not is_insecure)
        if certificate := self._environment.get(CLIENT_CERTIFICATE):
            context.load_cert_chain(certificate)
        connection = http.client.HTTPSConnection(host, timeout=timeout or _TIMEOUT, context=context)
        if self._proxy:
            connection.set_tunnel(self._host, headers=_basic_authorization("proxy-authorization", self._proxy))
        return connection

    def _find_proxy(self) -> SplitResult | None:
        proxy = self._variable(f"{self._url.scheme}_proxy")
        if not proxy or proxy_bypass_environment(self._host, {"no": self._variable("no_proxy")}):
            return None
        return urlsplit(proxy if "://" in proxy else f"http://{proxy}")

    def _variable(self, name: str) -> str:
        return self._environment.get(name) or self._environment.get(name.upper(), "")


def _basic_authorization(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    return {header: "Basic " + base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()}
