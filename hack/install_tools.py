"""Installs etcd, the Kubernetes programs and Helm from conda-forge into `.tools/`. Needs neither root nor conda."""

import asyncio
import sys
from pathlib import Path

import rattler

from hack.paths import ROOT, TOOLS

# The node's programs exist only for Linux, like the full cluster that needs them.
_LISTS = ("tools.txt", "node-tools.txt") if sys.platform == "linux" else ("tools.txt",)


async def install(packages: list[str], prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    pins = [pin for name in _LISTS for pin in (ROOT / "requirements" / name).read_text().split()]
    asyncio.run(install(pins, TOOLS))
