"""Sees to the logs that no running sweep answers for. It lists only their metadata."""

import logging
from collections import Counter
from collections.abc import AsyncIterator
from typing import NamedTuple

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.log import LogKey, size_of
from sweepjob.api.meta import Identity, Metadata
from sweepjob.kube.cluster.events import Recorder
from sweepjob.kube.cluster.server import LOGS, ApiError, ApiServer
from sweepjob.kube.logs.commons import Commons
from sweepjob.kube.settings import Settings

logger = logging.getLogger(__name__)

_COUNTS = 16
"""The logs are counted each time that this share of their limit has been written."""


class _Owner(NamedTuple):
    namespace: str
    name: str
    uid: str


async def keep_house(api: ApiServer, events: Recorder, commons: Commons, settings: Settings) -> None:
    """Ended sweeps pile up, and must not fill etcd. Past the limit, those that ended first lose their logs."""
    limit = settings.logs_mib_in_all * 2**20
    uncounted = limit
    while True:
        uncounted += await commons.written.get()
        if uncounted < limit / _COUNTS:
            continue
        uncounted = 0
        try:
            for owner in await _surplus(api, settings.watch_namespaces, limit, commons.sweeps):
                async for log in _list(api, owner.namespace, f"{names.SWEEP_UID_LABEL}={owner.uid}"):
                    await api.delete(LOGS.path(owner.namespace, log["name"]), log["uid"])
                message = f"All sweeps' logs have reached {limit / 2**20:g} MiB, so this one's keep only their ends."
                events.record(Metadata.model_construct(**owner._asdict()), "LogsDropped", message, warning=True)
        except ApiError as error:
            logger.warning("The logs of ended sweeps will be counted later: %s", error)


async def adopt_logs(api: ApiServer, sweep: Metadata, identity: Identity) -> None:
    """Those of a restored sweep keep their names, and get their owner back."""
    selector = f"{names.SWEEP_LABEL}={sweep.name},{names.SWEEP_UID_LABEL}!={sweep.uid}"
    async for log in _list(api, sweep.namespace, selector):
        if (key := LogKey.parse(log["name"])) and key.is_of(sweep.name, identity.origin):
            patch = {"metadata": names.owned_by(sweep.name, sweep.uid, key.name)}
            await api.patch(LOGS.path(sweep.namespace, key.name), patch)


async def _surplus(api: ApiServer, namespaces: list[str], limit: float, running: set[str]) -> list[_Owner]:
    sizes, newest = Counter[_Owner](), dict[_Owner, str]()
    for namespace in namespaces or [""]:
        async for log in _list(api, namespace, f"{names.SWEEP_LABEL},{names.SWEEP_UID_LABEL}"):
            owner = _Owner(log["namespace"], log["labels"][names.SWEEP_LABEL], log["labels"][names.SWEEP_UID_LABEL])
            sizes[owner] += size_of(log)
            newest[owner] = max(newest.get(owner, ""), log["creationTimestamp"])
    excess, surplus = sizes.total() - limit, []
    for owner in sorted(sizes, key=newest.__getitem__):
        if excess > 0 and owner.uid not in running:
            surplus.append(owner)
            excess -= sizes[owner]
    return surplus


async def _list(api: ApiServer, namespace: str | None, selector: str) -> AsyncIterator[Json]:
    try:
        async for page in api.pages(LOGS.path(namespace), metadata_only=True, labelSelector=selector):
            for item in page.items:
                yield item["metadata"]
    except ApiError as error:
        # Where the CRDs are installed apart from the chart, this one may be yet to come.
        if not error.not_found:
            raise
