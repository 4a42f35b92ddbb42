"""Watches sweeps, trials, workloads and pods with kopf."""

import asyncio
import itertools
import logging
import ssl
import threading
from collections.abc import Callable, Sequence
from typing import Any, cast, override

import kopf

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.trial import TrialPhase
from sweepjob.kube import telemetry
from sweepjob.kube.cluster.server import PODS, SWEEPS, TRIALS, Resource
from sweepjob.metrics.tls import accept_older_authorities

logger = logging.getLogger(__name__)

Listener = Callable[[Resource, Json, bool], None]
"""Takes the kind of object, the object, and whether it has left the watch."""

_RESTART_DELAY = 1
# Finished trials pile up, and nothing but their deletion could matter.
_UNFINISHED = ",".join(f"status.phase!={phase}" for phase in TrialPhase if phase.finished)


async def watch(namespaces: Sequence[str], workload: Resource, listener: Listener) -> None:
    """Calls the listener, in this event loop, for every change until cancelled. Deletions can be missed.

    kopf gets a thread and a loop of its own: it exits on a dead watch or a passing 401, and then cancels every
    task in its loop. Here that only means starting it again.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    registry = _registry(
        workload, lambda *event: None if stop.is_set() else loop.call_soon_threadsafe(listener, *event)
    )
    threading.Thread(
        target=_keep_watching, args=(registry, namespaces, workload, stop), name="kopf", daemon=True
    ).start()
    try:
        await asyncio.Event().wait()
    finally:
        stop.set()


def _keep_watching(
    registry: kopf.OperatorRegistry, namespaces: Sequence[str], workload: Resource, stop: threading.Event
) -> None:
    while not stop.is_set():
        try:
            operator = kopf.operator(
                registry=registry,
                settings=_settings(workload),
                standalone=True,
                # Unused, but kopf would look up the user's name, which a container's arbitrary uid lacks.
                identity=cast(Any, "sweepjob"),
                clusterwide=not namespaces,
                namespaces=namespaces,
            )
            asyncio.run(operator)
        except Exception as error:
            logger.warning("The watches ended, and will be started again: %r", error)
        telemetry.WATCH_RESTARTS.inc()
        stop.wait(_RESTART_DELAY)


def _registry(workload: Resource, deliver: Callable[[Resource, Json, bool], object]) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(_login)

    # Event handlers are the only kind for which kopf adds neither annotations nor finalizers.
    async def on_event(*, event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
        deliver(param, event["object"], event["type"] == "DELETED")

    for resource in (SWEEPS, TRIALS, workload, PODS):
        kopf.on.event(*resource, id=resource.plural, param=resource, registry=registry)(on_event)
    return registry


def _login(**arguments: Any) -> kopf.ConnectionInfo:
    return _Connection(**vars(kopf.login_via_client(**arguments)))


class _Connection(kopf.ConnectionInfo):
    @override
    def as_ssl_context(self) -> ssl.SSLContext:
        return accept_older_authorities(super().as_ssl_context())


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy every object several times, for diffs that event handlers never get."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings(workload: Resource) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    # Each object's worker keeps its last event in memory for this long.
    settings.queueing.idle_timeout = 0.5
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None
    settings.networking.error_backoffs = itertools.repeat(1)
    settings.watching.connect_timeout = 5
    settings.watching.reconnect_backoff = 0.5
    settings.watching.chunk_size = 200
    for resource in (TRIALS, workload, PODS):
        settings.watching.label_selectors[resource.api_version, resource.plural] = names.SWEEP_UID_LABEL
    settings.watching.field_selectors[TRIALS.api_version, TRIALS.plural] = _UNFINISHED
    return settings
