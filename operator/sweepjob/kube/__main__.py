"""Starts the operator: serves its two ports, waits for the Lease, and runs sweeps while it holds it."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler
from pythonjsonlogger.json import JsonFormatter

from sweepjob.kube import telemetry
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.events import Recorder
from sweepjob.kube.cluster.lease import Lease
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.reports.endpoint import Endpoint
from sweepjob.kube.settings import Settings
from sweepjob.kube.sweeps.controller import Controller

logger = logging.getLogger("sweepjob.kube")

_TOKEN_REVIEWS_AT_ONCE = 8


def main() -> None:
    settings = Settings()
    _configure_logging(settings)
    # Loading scipy now spares the first sweep the wait.
    import_module("sweepjob.search.samplers.bayesian")
    _calm_the_garbage_collector()
    with suppress(asyncio.CancelledError):
        asyncio.run(_operate(settings))
        sys.exit("Another replica has taken the Lease.")


async def _operate(settings: Settings) -> None:
    """Returns if the Lease is lost. All that is in memory is then out of date, so the process starts afresh."""
    task = asyncio.current_task()
    assert task is not None
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, task.cancel)

    async with ApiServer.connect() as unfenced:
        lease = Lease(unfenced, settings.namespace, settings.lease_name, settings.pod_name)
        telemetry.LEADER.set_function(lease.held)
        api = unfenced.fenced(lease.held)
        operator = Operator(api, unfenced.fenced(lease.held), Lister(api), settings, Recorder(api))
        # After a restart every pod's token is reviewed, and the Lease's renewal must not queue behind them.
        reports = Endpoint(
            unfenced.share(_TOKEN_REVIEWS_AT_ONCE), operator.intakes, operator.desks, lease.held
        ).application()
        async with (
            _serving(reports, settings.bind_address, settings.reports_port),
            _serving(_admin_application(), settings.bind_address, settings.admin_port),
        ):
            try:
                logger.info("Waiting for the Lease")
                await lease.acquire()
                logger.info("Leading")
                async with asyncio.TaskGroup() as tasks:
                    controller = tasks.create_task(Controller(operator).run())
                    await lease.keep()
                    controller.cancel()
            finally:
                await lease.release()


def _admin_application() -> web.Application:
    # A standby is ready too, or a rolling upgrade would wait for ever.
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    application = web.Application()
    application.add_routes(
        [web.get("/healthz", alive), web.get("/readyz", alive), web.get("/metrics", make_aiohttp_handler())]
    )
    return application


@asynccontextmanager
async def _serving(application: web.Application, host: str | None, port: int) -> AsyncIterator[None]:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, backlog=1024).start()
        yield
    finally:
        await runner.cleanup()


def _calm_the_garbage_collector() -> None:
    """Parsed pods are many small objects. By default they set off a full collection, and a pause, every second."""
    gc.freeze()
    gc.set_threshold(10_000, 10, 5)


def _configure_logging(settings: Settings) -> None:
    handler, line = logging.StreamHandler(), "%(asctime)s %(levelname)s %(name)s %(message)s"
    as_json = JsonFormatter(
        "%(levelname)s %(name)s %(message)s", rename_fields={"levelname": "level", "name": "logger"}, timestamp="time"
    )
    handler.setFormatter(as_json if settings.log_format == "json" else logging.Formatter(line))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("sweepjob").setLevel(settings.log_level)
    # kopf warns that it has no signal handlers in its thread, and passes real trouble on as errors.
    logging.getLogger("kopf").setLevel(logging.ERROR)


if __name__ == "__main__":
    main()
