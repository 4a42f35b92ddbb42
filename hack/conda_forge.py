"""Installs packages from conda-forge, without conda."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

import rattler

from hack.paths import ROOT


def install(lists: Iterable[str], folder: Path, *, runs_from: Path | None = None) -> None:
    """`lists` names files of pins in `requirements/`. `runs_from` is where the folder will be, if it is to move."""
    pins = [*(ROOT / "requirements" / name).read_text().split() for name in lists]
    asyncio.run(_install(pins, folder, runs_from))


async def _install(pins: list[str], folder: Path, runs_from: Path | None) -> None:
    records = await rattler.solve(["conda-forge"], pins, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, alternative_target_prefix=runs_from, show_progress=False)
