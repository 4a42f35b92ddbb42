"""Drives Debian's Firefox through WebDriver BiDi. Playwright needs a build of its own, or a newer one."""

import itertools
import json
import shutil
import subprocess
from contextlib import closing, contextmanager

import websocket

from tests.support.ports import free_ports
from tests.support.prerequisites import unavailable
from tests.support.waiting import eventually


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr") or unavailable("firefox-esr is not on PATH: install it to test the pictures")
    (port,) = free_ports(1)
    profile.mkdir()
    command = [path, "--headless", "--no-remote", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually((profile / "WebDriverBiDiServer.json").exists, timeout=120)
            address = f"ws://127.0.0.1:{port}/session"
            options = {"suppress_origin": True, "http_no_proxy": ["127.0.0.1"], "timeout": 120}
            with closing(websocket.create_connection(address, **options)) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """Elements are named by CSS selectors, and are waited for."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv()))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url, width=1400, height=1000):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        """Gives None while it throws, as it does for an element that is yet to come."""
        script = {"expression": f"JSON.stringify({expression})", "awaitPromise": False}
        outcome = self.send("script.evaluate", target={"context": self.context}, **script)
        return json.loads(outcome.get("result", {}).get("value", "null"))

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText") or ""

    def box(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        return eventually(lambda: self.evaluate(f"{element}.getBoundingClientRect()"))

    def drag(self, selector, *heights):
        """Down the middle of an element, between shares of its height."""
        box = self.box(selector)
        x = round(box["x"] + box["width"] / 2)
        first, *rest = ({"type": "pointerMove", "x": x, "y": round(box["y"] + at * box["height"])} for at in heights)
        actions = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send("input.performActions", context=self.context, actions=[mouse])

    def click(self, selector):
        self.drag(selector, 0.5)
