"""The part of Kubernetes object metadata that SweepJob reads."""

import re
from datetime import datetime

from pydantic import Field

from sweepjob.api.base import Model


def to_name(text: str) -> str:
    """The nearest thing to the text that Kubernetes allows as a sweep's name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:63].rstrip("-") or "sweep"


class Metadata(Model):
    """Name, labels and the fields that the API server fills in."""

    name: str = Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
    namespace: str | None = None
    uid: str | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
