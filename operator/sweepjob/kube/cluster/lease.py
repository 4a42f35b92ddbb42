"""Leader election. The client's own keeps a deposed leader running and never releases the Lease."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime

from sweepjob.api.base import Json
from sweepjob.kube.cluster.server import LEASES, ApiError, ApiServer

logger = logging.getLogger(__name__)

_DURATION = 15
_VALIDITY = 10
"""How long after a renewal the leader may write. The rest of the duration is for its writes to land."""
_RENEW_EVERY = 3
_POLL_EVERY = 1


class Lease:
    def __init__(self, api: ApiServer, namespace: str, name: str, identity: str) -> None:
        self._api = api
        self._namespace, self._name, self._identity = namespace, name, identity
        self._valid_until = -math.inf
        self._lease: Json = None

    def held(self) -> bool:
        return time.monotonic() < self._valid_until

    async def acquire(self) -> None:
        """Waits until the Lease is free, or has not been renewed for its duration by our own clock."""
        version, unchanged_since = None, time.monotonic()
        while not self.held():
            try:
                lease = await self._read()
                if lease["metadata"].get("resourceVersion") != version:
                    version, unchanged_since = lease["metadata"].get("resourceVersion"), time.monotonic()
                # The same identity is this pod before a restart.
                is_free = lease["spec"].get("holderIdentity") in (None, "", self._identity)
                if is_free or time.monotonic() - unchanged_since > _DURATION:
                    transitions = lease["spec"].get("leaseTransitions", -1) + 1
                    await self._write(lease, acquireTime=_now(), leaseTransitions=transitions)
            except ApiError as error:
                logger.warning("Cannot acquire the Lease: %s", error)
            if not self.held():
                await asyncio.sleep(_POLL_EVERY)

    async def keep(self) -> None:
        """Renews the Lease, through outages of any length. Returns once another replica has had it."""
        term = self._lease["spec"]
        while True:
            await asyncio.sleep(_RENEW_EVERY if self.held() else _POLL_EVERY)
            try:
                async with asyncio.timeout(_VALIDITY / 2):
                    lease = await self._read()
                    if any(lease["spec"].get(key) != term[key] for key in ("holderIdentity", "acquireTime")):
                        self._valid_until = -math.inf
                        return
                    await self._write(lease)
            except (ApiError, TimeoutError) as error:
                logger.warning("Cannot renew the Lease: %r", error)

    async def release(self) -> None:
        """Lets a standby take over at once."""
        if self.held():
            self._valid_until = -math.inf
            with suppress(ApiError):
                lease = await self._read()
                if lease["spec"].pop("holderIdentity", None) == self._identity:
                    await self._api.replace(LEASES.path(self._namespace, self._name), lease)

    async def _read(self) -> Json:
        lease = await self._api.find(LEASES.path(self._namespace, self._name))
        return lease or {"metadata": {"name": self._name}, "spec": {}}

    async def _write(self, lease: Json, **fields: Json) -> None:
        asked_at = time.monotonic()
        lease["spec"] |= {"holderIdentity": self._identity, "leaseDurationSeconds": _DURATION, "renewTime": _now()}
        lease["spec"] |= fields
        if "resourceVersion" in lease["metadata"]:
            self._lease = await self._api.replace(LEASES.path(self._namespace, self._name), lease)
        else:
            self._lease = await self._api.create(LEASES.path(self._namespace), lease)
        if self._lease:
            self._valid_until = asked_at + _VALIDITY


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
