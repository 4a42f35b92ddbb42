"""The sidecar's start time, memory and idle CPU for each source, and how fast each source is read.

With the test cluster up, from the repository's root: python -m benchmarks.sidecar [IMAGE]
"""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from tensorboardX import SummaryWriter

from sweepjob.api.parsing import parse_sweep
from sweepjob.kube.sidecar import SidecarSettings, add_sidecar
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.stdout import LogReader
from sweepjob.sidecar.config import Config
from tests.support import manifests
from tests.support.clusters import LocalCluster
from tests.support.collecting import append, collecting, curve
from tests.support.control_plane import free_ports
from tests.support.sweeps import IMAGE, container
from tests.support.waiting import eventually

STARTS = 15
MEGABYTE = 10**6
NO_OPERATOR = "http://127.0.0.1:1"
# Runs as the trainer, and reads the sidecar's figures from /proc.
PROBE = """
import glob, json, os, time
[sidecar] = [p for p in glob.glob("/proc/[0-9]*") if b"-m\\0sweepjob.sidecar" in open(p + "/cmdline", "rb").read()]
cpu = lambda: sum(int(open(path).read().split()[0]) for path in glob.glob(sidecar + "/task/*/schedstat")) / 1e9
size = lambda name: int(open(sidecar + "/status").read().split(name + ":")[1].split()[0]) * 1024 / 1e6
time.sleep(8)
before = cpu()
time.sleep(10)
idle = (cpu() - before) / 10
print(f"{idle:.2%} of a core idle, {size('VmHWM'):.1f} MB of which {size('RssAnon'):.1f} private", end="")
if os.environ["FLOOD"]:
    with open(os.environ["SWEEP_METRICS_FILE"], "a") as file:
        file.writelines(json.dumps({"accuracy": step / 7, "loss": 1 / 3}) + "\\n" for step in range(100_000))
    time.sleep(10)
    print(f"; {size('VmHWM'):.1f} MB after 100,000 reports at once", end="")
"""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def time_start() -> tuple[float, float]:
    """Seconds from the sidecar's launch until it accepts a connection, and until it has answered a report."""
    with scratch() as folder:
        [port], path = free_ports(1), str(folder)
        config = Config(CollectorSettings("push", "accuracy", "t"), "/p", NO_OPERATOR, path, path, "/none", path, path)
        command = [sys.executable, "-I", "-m", "sweepjob.sidecar", "127.0.0.1", str(port), config.encode()]
        connection = http.client.HTTPConnection("127.0.0.1", port)
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while connection.sock is None and process.poll() is None:
                time.sleep(0.001)
                with suppress(ConnectionRefusedError):
                    connection.connect()
            listening = time.perf_counter() - start
            connection.request("POST", "/p/metrics", '{"accuracy": 1}')
            connection.getresponse().close()
            process.kill()
            return listening, time.perf_counter() - start


def measure_in_pods(image: str) -> None:
    cases = {source: {"source": source} for source in ("push", "tensorboard", "mlflow")}
    cases["annotation"] = {"channel": "annotation"}
    settings = SidecarSettings(image, "Never", {}, NO_OPERATOR)
    output = {"name": "output", "mountPath": "/output"}
    with LocalCluster().admin.new_namespace() as kube:
        for name, metrics in cases.items():
            flood = {"name": "FLOOD", "value": "yes" if name == "push" else ""}
            trainer = container("train", PROBE, env=[flood], volumeMounts=[output])
            pod = manifests.pod_spec(containers=[trainer], volumes=[{"name": "output", "emptyDir": {}}])
            spec = parse_sweep(manifests.sweep(metrics=metrics)).spec
            add_sidecar(pod, trainer, spec=spec, trial_name=name, output_mount=output, settings=settings)
            kube.create(manifests.pod(name) | {"spec": pod})
        eventually(lambda: all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in kube.list("Pod")), 120)
        for name in cases:
            print(f"{name}: {kube.logs(name, 'train')}", flush=True)


def pushed_lines(count: int) -> str:
    return "".join(json.dumps({"accuracy": step / 7, "loss": 1 / 3, "step": step}) + "\n" for step in range(count))


def cpu_time(read: Callable[[], list], count: int) -> float:
    start = time.process_time()
    assert len(curve(read())) == count
    return time.process_time() - start


def read_push(count: int) -> float:
    with scratch() as folder, collecting(folder) as collector:
        append(collector, pushed_lines(count))
        return cpu_time(lambda: collector.close(killed=False), count)


def read_tensorboard(count: int) -> float:
    with scratch() as folder, collecting(folder, "tensorboard") as collector:
        with SummaryWriter(str(folder / "output"), max_queue=count) as writer:
            for step in range(count):
                writer.add_scalar("accuracy", step / 7, step)
        return cpu_time(lambda: collector.close(killed=False), count)


def read_mlflow(count: int) -> float:
    """In batches of 100, the client's share included."""
    with scratch() as folder, collecting(folder, "mlflow") as collector:
        url = urlsplit(collector.environment["MLFLOW_TRACKING_URI"])
        connection = http.client.HTTPConnection(url.netloc)

        def send(first: int) -> list:
            metrics = [
                {"key": "accuracy", "value": n / 7, "timestamp": n, "step": n} for n in range(first, first + 100)
            ]
            body = json.dumps({"run_id": "a", "metrics": metrics})
            connection.request("POST", f"{url.path}/api/2.0/mlflow/runs/log-batch", body)
            connection.getresponse().read()
            return collector.poll()

        return cpu_time(lambda: [report for first in range(0, count, 100) for report in send(first)], count)


def read_stdout(count: int, noise: str = "", patterns: list[str] | None = None) -> float:
    chunk = f"{noise}epoch 3 - loss: 0.3127 - accuracy: 0.9134\n".encode()
    reader = LogReader("accuracy", patterns)
    return cpu_time(lambda: [report for _ in range(count) for report in reader.feed(chunk)], count)


def main() -> None:
    listening, answered = map(statistics.median, zip(*(time_start() for _ in range(STARTS)), strict=True))
    print(f"Median of {STARTS} starts: listening after {listening:.3f} s, first answer after {answered:.3f} s")
    measure_in_pods(sys.argv[1] if len(sys.argv) > 1 else IMAGE)
    print("\nCPU seconds to read 10,000 and 100,000 reports")
    for read in (read_push, read_stdout, read_tensorboard, read_mlflow):
        print(f"{read.__name__.removeprefix('read_')}: {read(10_000):.2f}, {read(100_000):.2f}", flush=True)
    print("\nCPU seconds to read a log of 50 and 500 MB, with one report a megabyte")
    line = "[2026-03-04 10:15:22][INFO] batch 1200 of 5000 loss=0.3127 lr=0.0001\n"
    noise = line * (MEGABYTE // len(line))
    for label, patterns in (("no patterns", None), ("one pattern", [r"accuracy: (\S+)"])):
        print(f"{label}: {read_stdout(50, noise, patterns):.2f}, {read_stdout(500, noise, patterns):.2f}", flush=True)


if __name__ == "__main__":
    main()
