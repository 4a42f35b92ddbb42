"""What the operator tells a sidecar, as one argument of its command."""

import json
import os
from typing import NamedTuple

from sweepjob.metrics.settings import CollectorSettings
lazy from sweepjob.metrics.sources import find_source

TRAINER_PREFIX = "TRAINER_"
"""Starts the names of the trainer's variables that the sidecar gets a copy of, so that none acts on the sidecar."""
RANK_VARIABLE = "SWEEP_POD_RANK"
POD_NAME_VARIABLE = "SWEEP_POD_NAME"
POD_NAMESPACE_VARIABLE = "SWEEP_POD_NAMESPACE"
TOKEN_FILE = "token"
CA_FILE = "ca.crt"
TOOLS_FOLDER = "/sweepjob/tools"
"""Where each container mounts the volume that holds the next four."""
STARTER = "sweepjob-start"
PYTHON_FOLDER = "python"
RUNTIME_FOLDER = "runtime"
CAPTURE_PIPE = f"{TOOLS_FOLDER}/output"
RUNTIME_PYTHON = f"{TOOLS_FOLDER}/{RUNTIME_FOLDER}/bin/python"
CREDENTIALS_FOLDER = "/sweepjob/credentials"
TRAINER_MOUNT = "/sweepjob/metrics"
ENDED_FILE = "ended"
"""Appears there once the trainer has ended, while its container still saves its files."""


def trainer_variables() -> dict[str, str]:
    copies = (name for name in os.environ if name.startswith(TRAINER_PREFIX))
    return {name.removeprefix(TRAINER_PREFIX): os.environ[name] for name in copies}


class Config(NamedTuple):
    collector: CollectorSettings
    prefix: str
    """The start of the path of each URL that the trainer calls."""
    reports_url: str | None
    """The operator's address, or None for the annotation channel."""
    output_folder: str
    shared_folder: str = "/sweepjob/shared"
    """The volume that holds the metrics file."""
    trainer_mount: str = TRAINER_MOUNT
    """Where the trainer, and no other container, mounts that volume. Unlike /var/run, it is a link in no image."""
    spool_folder: str = "/sweepjob/spool"
    credentials_folder: str = CREDENTIALS_FOLDER
    capture_pipe: str | None = None
    """The named pipe that brings a copy of the trainer's output, if the sidecar is to read metrics from that."""
    courier: str | None = None
    """If no courier can run beside the trainer, the settings of the one that the sidecar becomes after it."""
    copies_runtime: bool = False
    """The courier's Python is still to be laid out, and the starter waits for it."""

    @property
    def needs_tls(self) -> bool:
        servers = find_source(self.collector.source).servers(self.collector, trainer_variables())
        return any(url.strip().lower().startswith("https:") for url in (self.reports_url or "https:", *servers))

    def encode(self) -> str:
        fields = self._asdict() | {"collector": self.collector._asdict()}
        changed = {name: value for name, value in fields.items() if value != self._field_defaults.get(name, ...)}
        return json.dumps(changed)

    @classmethod
    def decode(cls, text: str) -> Config:
        fields = json.loads(text)
        return cls(**fields | {"collector": CollectorSettings(**fields["collector"])})
