"""Calls to the API server, with objects as plain JSON: the client's typed calls refuse valid manifests."""

import asyncio
import json
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from http import HTTPStatus
from typing import NamedTuple, Self

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.kube import telemetry
from sweepjob.metrics.tls import accept_older_authorities

_TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)
_STREAM_TIMEOUT = aiohttp.ClientTimeout(sock_connect=5, sock_read=300)
_PAGE_SIZE = 200
_CONCURRENT_CALLS = 32
_RESOURCE = re.compile(r"^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+)?/([^/]+).*")
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class Resource(NamedTuple):
    api_version: str
    plural: str

    def path(self, namespace: str | None, *rest: str) -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = ["namespaces", namespace] if namespace else []
        return "/".join([root, self.api_version, *scope, self.plural, *rest])


SWEEPS = Resource(names.API_VERSION, "sweepjobs")
TRIALS = Resource(names.API_VERSION, "sweeptrials")
LOGS = Resource(names.API_VERSION, "sweeplogs")
PODS = Resource("v1", "pods")
EVENTS = Resource("v1", "events")
CLAIMS = Resource("v1", "persistentvolumeclaims")
SERVICES = Resource("v1", "services")
LEASES = Resource("coordination.k8s.io/v1", "leases")
ROLE_BINDINGS = Resource("rbac.authorization.k8s.io/v1", "rolebindings")
TOKEN_REVIEWS = Resource("authentication.k8s.io/v1", "tokenreviews")


class ApiError(Exception):
    """A call failed. `status` is 0 if there was no answer, and then the call may still have taken effect."""

    def __init__(self, message: str, status: int = 0, reason: str = "", retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.reason, self.retry_after = status, reason, retry_after

    @property
    def not_found(self) -> bool:
        return self.status == HTTPStatus.NOT_FOUND

    @property
    def refused(self) -> bool:
        """The object was turned down, by validation, a quota or an admission policy."""
        return self.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)

    @property
    def invalid(self) -> bool:
        """It was validation. Policies and webhooks answer with the same statuses, but may yet change their minds."""
        return (
            self.refused and self.status != HTTPStatus.FORBIDDEN and not re.search("denied (the )?request", str(self))
        )


class Page(NamedTuple):
    items: list[Json]
    version: int


class ApiServer:
    """Makes each call once: retrying is up to the caller, which first looks again at what is needed."""

    def __init__(
        self, client: ApiClient, may_write: Callable[[], bool] = lambda: True, limits: Sequence[asyncio.Semaphore] = ()
    ) -> None:
        self._client = client
        self._may_write = may_write
        self._limits = limits or [asyncio.Semaphore(_CONCURRENT_CALLS)]

    @classmethod
    @asynccontextmanager
    async def connect(cls) -> AsyncIterator[Self]:
        # Each followed log holds a connection, so the pool has no limit of its own.
        # Trusting the environment would have a thread look for .netrc before every call.
        configuration = Configuration(connection_pool_maxsize=0, client_session_kwargs={"trust_env": False})
        if path := os.environ.get("KUBECONFIG"):
            await config.load_kube_config(path, client_configuration=configuration)  # type: ignore[no-untyped-call]
        else:
            config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        async with ApiClient(configuration) as client:
            accept_older_authorities(client.rest_client.ssl_context)
            yield cls(client)

    def fenced(self, may_write: Callable[[], bool]) -> Self:
        """The same connection, which sends no write while `may_write` is false."""
        return type(self)(self._client, may_write)

    def share(self, calls: int) -> Self:
        """The same connection, of which this user takes at most that many calls at a time."""
        return type(self)(self._client, self._may_write, [asyncio.Semaphore(calls), *self._limits])

    async def get(self, path: str) -> Json:
        return await self._call("GET", path)

    async def find(self, path: str) -> Json | None:
        return await self._unless_gone("GET", path, None)

    async def pages(self, path: str, *, metadata_only: bool, **selectors: str) -> AsyncIterator[Page]:
        query = {"limit": str(_PAGE_SIZE), **selectors}
        while True:
            page = await self._call(
                "GET", path, query=query, headers={"Accept": _METADATA_ONLY} if metadata_only else {}
            )
            yield Page(page["items"] or [], int(page["metadata"].get("resourceVersion") or 0))
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def items(self, path: str, **selectors: str) -> AsyncIterator[Json]:
        async for page in self.pages(path, metadata_only=False, **selectors):
            for item in page.items:
                yield item

    async def create(self, path: str, body: Json, *, dry_run: bool = False) -> Json | None:
        """The new object, or None if one of that name exists."""
        query = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        try:
            return await self._call("POST", path, body, query)
        except ApiError as error:
            # A 409 can also be a conflict over a quota's usage.
            if error.reason == "AlreadyExists":
                return None
            raise

    async def replace(self, path: str, body: Json) -> Json:
        return await self._call("PUT", path, body)

    async def patch(self, path: str, patch: list[Json] | dict[str, Json]) -> Json | None:
        """Applies a JSON patch or a merge patch. None if the object is gone."""
        kind = "json-patch" if isinstance(patch, list) else "merge-patch"
        return await self._unless_gone("PATCH", path, patch, {"Content-Type": f"application/{kind}+json"})

    async def delete(self, path: str, uid: str | None, version: str | None = None) -> bool:
        """Deletes this very object, and what it owns: by default a Job's pods would run on. False if it is gone."""
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid, "resourceVersion": version}}
        try:
            return await self._unless_gone("DELETE", path, options) is not None
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return False

    async def stream(self, path: str, **query: str) -> AsyncGenerator[bytes]:
        async with self._request("GET", path, None, query, {"Accept": "*/*"}, _STREAM_TIMEOUT) as response:
            async for chunk in response.content.iter_chunked(32 * 1024):
                yield chunk

    async def _unless_gone(self, method: str, path: str, body: Json, headers: Mapping[str, str] = {}) -> Json | None:
        try:
            return await self._call(method, path, body, headers=headers)
        except ApiError as error:
            if error.not_found:
                return None
            raise

    async def _call(
        self, method: str, path: str, body: Json = None, query: Mapping[str, str] = {}, headers: Mapping[str, str] = {}
    ) -> Json:
        async with AsyncExitStack() as held:
            for limit in self._limits:
                await held.enter_async_context(limit)
            if method != "GET" and not self._may_write():
                raise ApiError("not writing until the Lease has been renewed")
            async with self._request(method, path, body, query, headers, _TIMEOUT) as response:
                return json.loads(await response.read())

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        path: str,
        body: Json,
        query: Mapping[str, str],
        headers: Mapping[str, str],
        timeout: aiohttp.ClientTimeout,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        telemetry.API_REQUESTS.labels(method, _RESOURCE.sub(r"\1", path)).inc()
        _, url, all_headers, _, _ = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json", **headers},
            auth_settings=["BearerToken"],
        )
        try:
            reply = await self._client.call_api(method, url, all_headers, body, _request_timeout=timeout)
            async with reply.response as response:
                if not response.ok:
                    raise await _error(response)
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(f"{method} {path}: {error!r}") from error


async def _error(response: aiohttp.ClientResponse) -> ApiError:
    text = await response.text(errors="replace")
    # A proxy in front of the API server answers in a format of its own.
    status = json.loads(text) if re.match(r'{\s*"kind":\s*"Status"', text) else {}
    delay = response.headers.get("Retry-After", "")
    return ApiError(
        status.get("message") or f"{response.status} {text[:200]}",
        response.status,
        status.get("reason", ""),
        int(delay) if delay.isdigit() else 0,
    )
