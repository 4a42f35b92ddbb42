"""A proxy on loopback between the operator and the real API server, which makes requests fail."""

import asyncio
import base64
import json
import random
import ssl
import tempfile
import threading
from collections import Counter
from pathlib import Path

import aiohttp
import yaml
from aiohttp import web

from tests.support.kube import write_kubeconfig
from tests.support.ports import free_ports

_REFUSALS = [401, 429, 500, 503]
_EVENTS_PER_WATCH = 15


def open_session(kubeconfig):
    """An asynchronous client for the API server of a kubeconfig that holds a token."""
    config = yaml.safe_load(kubeconfig.read_text())
    cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
    trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    return aiohttp.ClientSession(
        cluster["server"],
        headers={"Authorization": f"Bearer {token}"},
        connector=aiohttp.TCPConnector(ssl=trust),
        timeout=aiohttp.ClientTimeout(),
    )


class FaultyProxy:
    def __init__(self, release, fault_rate=0):
        self._operator = release.as_operator()
        self._fault_rate, self._random = fault_rate, random.Random(0)
        (self._port,) = free_ports(1)
        self._folder = tempfile.TemporaryDirectory()
        address = {"server": f"http://127.0.0.1:{self._port}"}
        self.kubeconfig = str(write_kubeconfig(Path(self._folder.name, "config"), address, {"token": "unused"}))
        self.faults, self.refuses_leases = Counter(), False
        self._writes_left, self._action = 0, None

    def __enter__(self):
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._serve(),))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()

    def after_writes(self, count, action):
        """Runs the action when that many more writes have taken effect, before the last is answered."""
        done = threading.Event()
        self._action, self._writes_left = lambda: (action(), done.set()), count
        return done

    async def _serve(self):
        async with open_session(self._operator.kubeconfig) as self._session:
            runner = web.ServerRunner(web.Server(self._relay, handler_cancellation=True), shutdown_timeout=0.1)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", self._port).start()
            await self._stop.wait()
            await runner.cleanup()

    def _draw_fault(self, is_write):
        """The rarest that suits the request, so that every kind occurs in whatever order requests come."""
        if self._random.random() >= self._fault_rate:
            return None
        fault = min(["lost answer", *_REFUSALS] if is_write else _REFUSALS, key=lambda kind: self.faults[kind])
        self.faults[fault] += 1
        return fault

    async def _relay(self, request):
        is_bookkeeping = request.path.endswith("/events") or "/leases" in request.path or "dryRun" in request.query
        is_write = request.method != "GET" and not is_bookkeeping
        fault = 503 if self.refuses_leases and "/leases" in request.path else self._draw_fault(is_write)
        if fault in _REFUSALS:
            return web.json_response(_status(fault), status=fault, headers={"Retry-After": "1"} if fault == 429 else {})
        headers = {name: request.headers[name] for name in ("Accept", "Content-Type") if name in request.headers}
        body = await request.read()
        async with self._session.request(request.method, request.rel_url, data=body or None, headers=headers) as reply:
            if "watch" in request.query and reply.ok:
                return await self._relay_watch(request, reply)
            answer = web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)
        if is_write:
            self._writes_left -= 1
            if self._writes_left == 0:
                self._action()
        if fault:
            request.transport.close()
        return answer

    async def _relay_watch(self, request, reply):
        stream, events = web.StreamResponse(headers={"Content-Type": "application/json"}), 0
        await stream.prepare(request)
        async for line in reply.content:
            events += 1
            if self._fault_rate and events > _EVENTS_PER_WATCH:
                self.faults[410] += 1
                await stream.write(json.dumps({"type": "ERROR", "object": _status(410)}).encode() + b"\n")
                break
            await stream.write(line)
        return stream


def _status(code):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "injected", "code": code}
