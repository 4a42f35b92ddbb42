"""Names the code that a trial runs, so that results of different code can be told apart."""

import hashlib
import json
import re

from sweepjob.api.spec import TrialSettings
from sweepjob.launch.commands import Trainer

DIGEST_LENGTH = 12
"""The name of a ConfigMap that `--code` has made ends with a digest of its content."""
_VERSION_LENGTH = 7


def cluster_version(settings: TrialSettings) -> str:
    """Raises ManifestError."""
    shipped = settings.code and (digest_in(settings.code.config_map_name) or settings.code.config_map_name)
    return code_version(settings, f"{Trainer.find(settings).container.get('image')} {shipped}")


def code_version(settings: TrialSettings, files: str) -> str:
    """`files` stands for all that the command finds. Resources, volumes and placement are no part of a version."""
    container = Trainer.find(settings).container
    parts = [files, *(container.get(key) or None for key in ("command", "args", "env"))]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:_VERSION_LENGTH]


def digest_in(config_map_name: str) -> str | None:
    found = re.search(rf"-code-[0-9a-f]{{6}}-([0-9a-f]{{{DIGEST_LENGTH}}})$", config_map_name)
    return found[1] if found else None
