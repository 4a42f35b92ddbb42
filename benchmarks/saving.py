"""How long saving a trial's files holds its GPU, and the memory that it takes, with the vault on loopback.

From the repository's root, after `make tools`: python -m benchmarks.saving
"""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.buckets import BUCKET, s3_server
from tests.support.vaults import Site

ROUNDS = 3
LOADS = {"10 MB": (1, 10**7), "2 GB": (1, 2 * 10**9), "20,000 files of 4 kB": (20_000, 4000)}
TIMED = """
import time
start = time.perf_counter()
courier.save()
print(time.perf_counter() - start, open("/proc/self/status").read())
"""


def fill(folder: Path, count: int, size: int) -> None:
    for number in range(count):
        (path := folder / str(number // 1000) / f"{number}.bin").parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(os.urandom(min(10**7, size - start)) for start in range(0, size, 10**7))
    os.sync()


def peak_megabytes(status: str) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def measure(site: Site, outputs: Path, trial: str) -> tuple[float, float, float]:
    """Seconds, and the peaks of the courier and of a fresh vault."""
    container = site.start().container(trial)
    container.outputs = outputs
    seconds, status = subprocess.check_output(container.command(TIMED), text=True).split(maxsplit=1)
    assert (site.desk.asks[-1].purpose, site.desk.told("trouble")) == ("saved", [])
    return float(seconds), peak_megabytes(status), peak_megabytes(Path(f"/proc/{site.vault.pid}/status").read_text())


def report(name: str, scratch: Path, place: str | Path, environment: dict[str, str]) -> None:
    rounds = []
    for number in range(ROUNDS):
        with closing(Site(scratch / f"site-{number}", place, environment)) as site:
            rounds.append(measure(site, scratch / "outputs", f"trial-{number}"))
        shutil.rmtree(site.scratch)
    seconds, courier, vault = zip(*rounds, strict=True)
    spread = f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
    print(f"{name}: {spread}, courier {max(courier):.0f} MB, vault {max(vault):.0f} MB", flush=True)


if __name__ == "__main__":
    for load, (count, size) in LOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            fill(scratch / "outputs", count, size)
            report(f"{load} to a folder", scratch, scratch / "disk", {})
            shutil.rmtree(scratch / "disk")
            (scratch / "s3").mkdir()
            with s3_server(scratch / "s3") as server:
                report(f"{load} to S3", scratch, f"s3://{BUCKET}/sweep", server.environment)
