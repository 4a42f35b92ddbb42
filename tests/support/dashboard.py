"""The dashboard's server, in a thread of the test's own process."""

import asyncio
import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from sweepjob.client import list_sweeps
from sweepjob.dashboard.server import DashboardServer


@contextmanager
def serving(scope, **options):
    """The server's `stop()` ends it early."""
    server = DashboardServer(lambda: [each.handle for each in list_sweeps(scope)], **options)
    loop = asyncio.new_event_loop()
    task = loop.create_task(server.serve())
    thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),))

    def stop():
        loop.call_soon_threadsafe(task.cancel)
        thread.join()

    server.stop = stop
    thread.start()
    try:
        yield server
    finally:
        stop()
        loop.close()


def ask(server, path, method="GET", body=None, **headers):
    connection = HTTPConnection(urlsplit(server.url).netloc)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def path_of(server, name):
    listed = json.loads(ask(server, f"{server.prefix}sweeps")[1])
    return next(f"{server.prefix}sweeps/{each['key']}" for each in listed if each["name"] == name)


def order(server, name, body, **headers):
    """Sends it as the page would, unless `headers` say otherwise. Gives the status and the answer."""
    own = {"Origin": f"http://{urlsplit(server.url).netloc}", "Content-Type": "application/json"}
    sent = {header: value for header, value in (own | headers).items() if value}
    return ask(server, f"{path_of(server, name)}/orders", "POST", json.dumps(body), **sent)[:2]
