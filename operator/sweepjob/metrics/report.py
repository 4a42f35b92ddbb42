"""One report from a training script, whatever its source."""

from typing import NamedTuple

MAX_NAME_LENGTH = 250
MAX_METRICS_PER_REPORT = 100


class Report(NamedTuple):
    """Metric values that arrived together. One that holds the primary metric is one interval of the trial."""

    values: dict[str, float]
    step: float | None = None
    """Set only if the script gave one. It serves to drop the reports that a resumed attempt repeats."""


def storable(text: str) -> str:
    """JSON can carry lone surrogates, which no record could store."""
    return text.encode(errors="replace").decode()
