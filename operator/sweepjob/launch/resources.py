"""What a trainer's pod asks for: processors, GPUs and time to end."""

import math
from contextlib import suppress

from sweepjob.api.base import Json
from sweepjob.api.spec import TrialSettings

_CHECKPOINT_SECONDS = 30


def grace_seconds(settings: TrialSettings, otherwise: int) -> float:
    """How long a trainer has between SIGTERM and SIGKILL. One that resumes needs time for a checkpoint."""
    given = (settings.template or {})["spec"].get("terminationGracePeriodSeconds")
    return given if isinstance(given, int | float) else _CHECKPOINT_SECONDS if settings.resumes else otherwise


def gpus_per_trial(settings: TrialSettings) -> float:
    """Counts `nvidia.com/gpu`, `amd.com/gpu` and their like. A template that was edited badly has none."""
    with suppress(ValueError, LookupError, TypeError):
        return settings.nodes * sum(requested(each, "/gpu") for each in (settings.template or {})["spec"]["containers"])
    return 0


def requested(container: Json, resource: str) -> float:
    """The sum for a name such as `cpu`, or for an ending such as `/gpu`. Raises ValueError if it is no number."""
    try:
        resources = container.get("resources", {})
        amounts = (resources.get("limits", {}) | resources.get("requests", {})).items()
        texts = [str(amount) for name, amount in amounts if name.endswith(resource)]
    except (AttributeError, TypeError) as error:
        raise ValueError(resource) from error
    total = sum(float(text.removesuffix("m")) / (1000 if text.endswith("m") else 1) for text in texts)
    if not math.isfinite(total):
        raise ValueError(resource)
    return total
