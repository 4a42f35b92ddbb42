"""Reads a manifest for a run on this machine, which can do without the names that a cluster insists on."""

import logging
from contextlib import suppress
from pathlib import Path

from sweepjob.api.meta import to_name
from sweepjob.api.sweep import SweepJob
from sweepjob.local.store import Store
from sweepjob.manifest.documents import ManifestFile
from sweepjob.manifest.parsing import parse_sweep

_log = logging.getLogger(__name__)


def load_for_run(file: str, *, restart: bool) -> tuple[SweepJob, Path]:
    """The sweep, and the folder that its trials start in. A pipe has neither folder nor name to give."""
    read = ManifestFile(file)
    manifest = read.sweep()
    path = Path(file) if file != "-" and Path(file).is_file() else Path()
    # Whatever has another shape than is expected here is refused below, by name.
    with suppress(AttributeError, KeyError, TypeError):
        for position, container in enumerate(manifest["spec"]["trial"]["template"]["spec"]["containers"]):
            container.setdefault("name", f"container-{position}")
    with suppress(AttributeError, TypeError):
        if "name" not in (metadata := manifest.setdefault("metadata", {})):
            metadata.setdefault("name", to_name(str(metadata.get("generateName", path.stem))))
            _log.warning("metadata.name: is missing, so the sweep is called %s. A cluster needs it", metadata["name"])
    job = parse_sweep(manifest, complete=True)
    if restart or not Store(path.parent, job.metadata.name).exists():
        read.check_keys()
    return job, path.parent
