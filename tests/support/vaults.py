"""A real vault and couriers on loopback, with a test in the operator's seat."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sweepjob.files.courier import Courier, Errand
from sweepjob.files.protocol import HOLDINGS_PATH, Ask, Chores, Holdings, Permit
from sweepjob.sidecar.config import TOKEN_FILE
from tests.support.ports import free_ports
from tests.support.waiting import eventually

TRIAL = "tune-abc123-0"


class Desk(ThreadingHTTPServer):
    """Answers as the operator would. A test replaces `permit` or `chores`."""

    def __init__(self, vault_url):
        super().__init__(("127.0.0.1", 0), _Clerk)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.go = Permit("go", vault_url)
        self.permit = lambda ask: self.go
        self.chores = lambda holdings: Chores()
        self.asks, self.holdings = [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def told(self, purpose):
        return [ask.message for ask in self.asks if ask.purpose == purpose]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Clerk(BaseHTTPRequestHandler):
    def do_POST(self):
        desk, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        caller = "vault" if self.path == HOLDINGS_PATH else "courier"
        if self.headers["Authorization"] != f"Bearer {caller}":
            return self.send_error(401)
        if caller == "vault":
            desk.holdings.append(holdings := Holdings(**body))
            reply = desk.chores(holdings)
        else:
            desk.asks.append(ask := Ask(**body))
            reply = desk.permit(ask)
        if reply is None:
            return self.send_error(502)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps(reply._asdict()).encode())

    def log_message(self, *_):
        pass


class Site:
    """One sweep's place, with its vault and the folders of its trials' containers."""

    def __init__(self, scratch, place, environment=None):
        self.scratch, self.place, self.environment = scratch, place, os.environ | (environment or {})
        [self.port] = free_ports(1)
        self.desk = Desk(f"http://127.0.0.1:{self.port}")
        self.vault = None
        self._containers = 0
        for caller in ("vault", "courier"):
            write(scratch / "credentials" / caller, {TOKEN_FILE: caller})

    def start(self, *, prunes=True, python=(sys.executable, "-m", "sweepjob.vault"), waits=True, **options):
        command = [*python, "serve", self.place, "--operator", self.desk.url, "--host", "127.0.0.1"]
        command += ["--port", str(self.port), "--credentials", self.scratch / "credentials/vault"]
        self.desk.holdings.clear()
        self.vault = subprocess.Popen(command + ["--prunes"] * prunes, env=self.environment, **options)
        if waits:
            eventually(lambda: self.desk.holdings, interval=0.01)
        return self

    def kill(self):
        if self.vault:
            self.vault.kill()
            self.vault.wait()

    def close(self):
        self.kill()
        self.desk.shutdown()
        self.desk.server_close()

    def container(self, trial=TRIAL, **errand):
        self._containers += 1
        return Container(self, self.scratch / f"container-{self._containers}", trial, errand)

    def save(self, files, trial=TRIAL):
        container = self.container(trial)
        courier = container.courier()
        write(container.outputs, files)
        courier.save()

    def restored(self, trial=TRIAL):
        container = self.container(trial)
        container.courier().restore()
        return read(container.outputs)


class Container:
    def __init__(self, site, folder, trial, errand):
        self.outputs, self.workdir = folder / "outputs", folder / "work"
        self.errand = Errand(trial, 1, **{"paths": ["outputs"], "resumes": False} | errand)
        self.operator_url, self.credentials = site.desk.url, site.scratch / "credentials/courier"
        self.outputs.mkdir(parents=True)
        self.workdir.mkdir()

    def courier(self):
        return Courier(self.errand, self.operator_url, self.credentials, self.outputs, self.workdir)

    def command(self, script):
        """Runs the script in a process of its own, which has a `courier`."""
        opening = f"""
from pathlib import PosixPath
from sweepjob.files.courier import Courier, Errand
workdir = {self.workdir!r}
courier = Courier({self.errand!r}, {self.operator_url!r}, {self.credentials!r}, {self.outputs!r}, workdir)
"""
        return [sys.executable, "-c", opening + script]


@contextmanager
def watching(courier):
    ended = threading.Event()
    thread = threading.Thread(target=courier.watch, args=[ended])
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def write(folder, files):
    """A text or bytes make a file, a Path a link, and None a folder."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def read(folder):
    """The reverse of `write`. Only empty folders are named."""
    files = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if path.is_symlink():
            files[name] = path.readlink()
        elif path.is_file():
            files[name] = path.read_bytes().decode("latin-1")
        elif path.is_dir() and not any(path.iterdir()):
            files[name] = None
    return files
