"""What the operator tells a sidecar, as one argument of its command."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from sweepjob.metrics.settings import TRACKING_URI, CollectorSettings

TRAINER_PREFIX = "TRAINER_"
"""Starts the names of the trainer's variables that the sidecar gets a copy of, so that none acts on the sidecar."""
RANK_VARIABLE = "SWEEP_POD_RANK"
POD_NAME_VARIABLE = "SWEEP_POD_NAME"
POD_NAMESPACE_VARIABLE = "SWEEP_POD_NAMESPACE"
TOKEN_FILE = "token"
CA_FILE = "ca.crt"
TOOLS_FOLDER = "/sweepjob/tools"
"""Where each container mounts the volume that holds the next three."""
STARTER = "sweepjob-start"
PYTHON_FOLDER = "python"
CAPTURE_PIPE = f"{TOOLS_FOLDER}/output"


class Config(NamedTuple):
    collector: CollectorSettings
    prefix: str
    """The start of the path of each URL that the trainer calls."""
    reports_url: str | None
    """The operator's address, or None for the annotation channel."""
    output_folder: str
    shared_folder: str = "/sweepjob/shared"
    """The volume that holds the metrics file."""
    trainer_mount: str = "/sweepjob/metrics"
    """Where the trainer, and no other container, mounts that volume. Unlike /var/run, it is a link in no image."""
    spool_folder: str = "/sweepjob/spool"
    credentials_folder: str = "/sweepjob/credentials"
    capture_pipe: str | None = None
    """The named pipe that brings a copy of the trainer's output, if the sidecar is to read metrics from that."""
    patterns: Sequence[str] = ()

    @property
    def needs_tls(self) -> bool:
        urls = (self.reports_url or "https:", self.collector.forward_to, os.environ.get(TRAINER_PREFIX + TRACKING_URI))
        return any(url.strip().lower().startswith("https:") for url in urls if url)

    def encode(self) -> str:
        fields = self._asdict() | {"collector": self.collector._asdict()}
        changed = {name: value for name, value in fields.items() if value != self._field_defaults.get(name, ...)}
        return json.dumps(changed)

    @classmethod
    def decode(cls, text: str) -> Config:
        fields = json.loads(text)
        return cls(**fields | {"collector": CollectorSettings(**fields["collector"])})
