"""Puts an export's files into the vault of the sweep that was made of it."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from sweepjob.client import vault
from sweepjob.client.cluster import ClusterSweep
from sweepjob.client.export_file import Export
from sweepjob.client.unpacking import unpack
from sweepjob.errors import SweepError
from sweepjob.files.parcel import as_file

_WAIT_SECONDS = 60


def stock(sweep: ClusterSweep, export: Export, folders: Mapping[int, str]) -> None:
    """`folders` has the name of each trial's there. The sweep is suspended, so that no trial misses its checkpoint."""
    try:
        _send(sweep, export, folders)
    except SweepError as error:
        raise SweepError(
            f"{sweep.name!r} was imported and is suspended, but not all its files could be stored: {error}. "
            f"Delete it and import it again, or `sweepjob resume {sweep.name}` to go on without them"
        ) from error


def _send(sweep: ClusterSweep, export: Export, folders: Mapping[int, str]) -> None:
    job, give_up_at = sweep.sweep(), time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < give_up_at:
        with vault.reached(sweep.connection, job) as stored:
            if stored:
                for index, folder in folders.items():
                    with tempfile.TemporaryDirectory() as name:
                        unpack(as_file(export.files(index).tar), Path(name))
                        stored.upload(folder, Path(name))
                return
        time.sleep(0.5)
    raise SweepError("the operator has made no vault for it")
