"""The sidecar's start time, memory and idle CPU for each source and channel, and how fast each source is read.

On Linux, from the repository's root: python -m benchmarks.sidecar
"""

import http.client
import json
import os
import signal
import ssl
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tensorboardX import SummaryWriter

from sweepjob.api.names import REPORTS_ANNOTATION, STORED_ANNOTATION
from sweepjob.metrics.batch import Batch
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import METRICS_FILE, CollectorSettings
from sweepjob.metrics.sources.push import METRICS_ROUTE
from sweepjob.metrics.sources.stdout import LogReader
from sweepjob.sidecar.config import CA_FILE, POD_NAME_VARIABLE, POD_NAMESPACE_VARIABLE, TOKEN_FILE, Config
from tests.support.collecting import append, call, collecting, curve
from tests.support.ports import free_ports
from tests.support.waiting import eventually

STARTS = 15
IDLE_SECONDS = 10
MEGABYTE = 10**6
LOG_BATCH = "/api/2.0/mlflow/runs/log-batch"
# The sidecar knows its trainer by a mount that they share. Here the trainer is `sleep`.
LIKE_A_POD = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" "$0"; sleep 600 & exec "$@"']


class Peer(ThreadingHTTPServer):
    """Stands in for the operator or, over TLS, for the API server. It stores every report at once."""

    stored = 0


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Peer

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # The sidecar is killed in the end, perhaps within a request.
            super().handle()

    def receive(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        batch = json.loads(body)["metadata"]["annotations"][REPORTS_ANNOTATION] if self.command == "PATCH" else body
        end = self.server.stored = Batch.decode(batch).end
        reply = json.dumps({"received": end, "stored": end, "metadata": {"annotations": {STORED_ANNOTATION: str(end)}}})
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode())

    do_POST = do_PATCH = receive  # noqa: N815


class Sidecar(NamedTuple):
    process: subprocess.Popen[bytes]
    port: int
    folder: Path
    peer: Peer
    launched_at: float

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / MEGABYTE

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        while connection.sock is None and self.process.poll() is None:
            time.sleep(0.001)
            with suppress(ConnectionRefusedError):
                connection.connect()
        return connection


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


def certify(folder: Path) -> ssl.SSLContext:
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out {CA_FILE} -subj /CN=peer"
    command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / CA_FILE, folder / "key")
    return context


@contextmanager
def running(source: str = "push", channel: str = "http") -> Iterator[Sidecar]:
    with scratch() as folder, Peer(("127.0.0.1", 0), Receiver) as peer:
        if channel == "annotation":
            peer.socket = certify(folder).wrap_socket(peer.socket, server_side=True)
        threading.Thread(target=peer.serve_forever, daemon=True).start()
        (folder / TOKEN_FILE).write_text("token")
        [port], path = free_ports(1), str(folder)
        url = f"http://127.0.0.1:{peer.server_port}" if channel == "http" else None
        config = Config(CollectorSettings(source, "accuracy", "trial"), "/p", url, path, path, path, path, path)
        command = [sys.executable, "-I", "-m", "sweepjob.sidecar", "127.0.0.1", str(port), config.encode()]
        variables = {"PATH": os.environ["PATH"], POD_NAME_VARIABLE: "pod", POD_NAMESPACE_VARIABLE: "default"}
        variables |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(peer.server_port)}
        launched_at = time.perf_counter()
        with subprocess.Popen([*LIKE_A_POD, path, *command], env=variables, start_new_session=True) as process:
            try:
                yield Sidecar(process, port, folder, peer, launched_at)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                peer.shutdown()


def time_start() -> tuple[float, float]:
    """Seconds from the sidecar's launch until it accepts a connection, and until it has answered a report."""
    with running() as sidecar:
        connection = sidecar.connect()
        listening = time.perf_counter() - sidecar.launched_at
        connection.request("POST", f"/p{METRICS_ROUTE}", '{"accuracy": 1}')
        connection.getresponse().read()
        return listening, time.perf_counter() - sidecar.launched_at


def pushed_lines(count: int) -> str:
    return "".join(json.dumps({"accuracy": step / 7, "loss": 1 / 3, "step": step}) + "\n" for step in range(count))


def mlflow_batch(first: int) -> str:
    metrics = [{"key": "accuracy", "value": n / 7, "timestamp": n, "step": n} for n in range(first, first + 100)]
    return json.dumps({"run_id": "a", "metrics": metrics})


def write_events(folder: Path, count: int) -> None:
    with SummaryWriter(str(folder), max_queue=count) as writer:
        for step in range(count):
            writer.add_scalar("accuracy", step / 7, step)


def report_a_hundred(sidecar: Sidecar, way: str) -> None:
    sidecar.connect().close()
    url = f"http://127.0.0.1:{sidecar.port}/p"
    if way == "push file":
        (sidecar.folder / METRICS_FILE).write_text(pushed_lines(100))
    elif way == "push HTTP":
        call(url + METRICS_ROUTE, pushed_lines(100).encode())
    elif way == "mlflow":
        call(url + LOG_BATCH, mlflow_batch(0).encode())
    else:
        write_events(sidecar.folder, 100)
    eventually(lambda: sidecar.peer.stored == 100)


def measure_footprints() -> None:
    print("\nAfter 100 reports: peak resident MB, the private MB now, and the share of a core when idle")
    with ExitStack() as stack:
        sidecars = {}
        for channel, way in product(("http", "annotation"), ("push file", "push HTTP", "tensorboard", "mlflow")):
            sidecars[f"{way}, {channel}"] = sidecar = stack.enter_context(running(way.split()[0], channel))
            report_a_hundred(sidecar, way)
        time.sleep(1)
        before = {name: sidecar.cpu_seconds() for name, sidecar in sidecars.items()}
        time.sleep(IDLE_SECONDS)
        for name, sidecar in sidecars.items():
            idle = (sidecar.cpu_seconds() - before[name]) / IDLE_SECONDS
            print(f"{name}: {sidecar.megabytes('VmHWM'):.1f}, {sidecar.megabytes('RssAnon'):.1f}, {idle:.2%}")
    with running() as sidecar:
        (sidecar.folder / METRICS_FILE).write_text(pushed_lines(100_000))
        eventually(lambda: sidecar.peer.stored == 100_000)
        print(f"push file, http, 100,000 reports at once: {sidecar.megabytes('VmHWM'):.1f}", flush=True)


def cpu_time(read: Callable[[], list[Report]], count: int) -> float:
    start = time.process_time()
    assert len(curve(read())) == count
    return time.process_time() - start


def read_push_file(count: int) -> float:
    with scratch() as folder, collecting(folder) as collector:
        append(collector, pushed_lines(count))
        return cpu_time(lambda: collector.close(killed=False), count)


def read_tensorboard(count: int) -> float:
    with scratch() as folder, collecting(folder, "tensorboard") as collector:
        write_events(folder / "output", count)
        return cpu_time(lambda: collector.close(killed=False), count)


def read_requests(source: str, route: str, bodies: list[str], count: int) -> float:
    """On one connection, the client's share included."""
    with scratch() as folder, collecting(folder, source) as collector:
        url = urlsplit(collector.environment["SWEEP_METRICS_URL"].removesuffix(METRICS_ROUTE))
        connection = http.client.HTTPConnection(url.netloc)

        def send(body: str) -> list[Report]:
            connection.request("POST", url.path + route, body)
            connection.getresponse().read()
            return collector.poll()

        return cpu_time(
            lambda: [report for body in bodies for report in send(body)] + collector.close(killed=False), count
        )


def read_push_http(count: int) -> float:
    return read_requests("push", METRICS_ROUTE, pushed_lines(count).splitlines(), count)


def read_mlflow(count: int) -> float:
    return read_requests("mlflow", LOG_BATCH, [mlflow_batch(first) for first in range(0, count, 100)], count)


def read_stdout(count: int, noise: str = "", patterns: list[str] | None = None) -> float:
    chunk = f"{noise}epoch 3 - loss: 0.3127 - accuracy: 0.9134\n".encode()
    reader = LogReader("accuracy", patterns)
    return cpu_time(lambda: [report for _ in range(count) for report in reader.feed(chunk)] + reader.finish(), count)


def main() -> None:
    listening, answered = map(statistics.median, zip(*(time_start() for _ in range(STARTS)), strict=True))
    print(f"Median of {STARTS} starts: listening after {listening:.3f} s, first answer after {answered:.3f} s")
    measure_footprints()
    print("\nCPU seconds to read 10,000 and 100,000 reports")
    for read in (read_push_file, read_push_http, read_stdout, read_tensorboard, read_mlflow):
        print(f"{read.__name__.removeprefix('read_')}: {read(10_000):.2f}, {read(100_000):.2f}", flush=True)
    print("\nCPU seconds to read a log of 50 and 500 MB, with one report a megabyte")
    line = "[2026-03-04 10:15:22][INFO] batch 1200 of 5000 loss=0.3127 lr=0.0001\n"
    noise = line * (MEGABYTE // len(line))
    for label, patterns in (("no patterns", None), ("one pattern", [r"accuracy: (\S+)"])):
        print(f"{label}: {read_stdout(50, noise, patterns):.2f}, {read_stdout(500, noise, patterns):.2f}", flush=True)


if __name__ == "__main__":
    main()
