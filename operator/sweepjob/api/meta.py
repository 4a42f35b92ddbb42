"""The part of Kubernetes object metadata that SweepJob reads."""

import re
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from sweepjob.api.base import Model
from sweepjob.api.names import IDENTITY_ANNOTATION


def to_name(text: str) -> str:
    """The nearest thing to the text that Kubernetes allows as a sweep's name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:63].rstrip("-") or "sweep"


class Identity(NamedTuple):
    """Is written on a sweep that has started, since a backup keeps annotations but may keep neither uid nor status."""

    name: str
    uid: str
    origin: str

    def __str__(self) -> str:
        return "/".join(self)


class Metadata(Model):
    """Name, labels and the fields that the API server fills in."""

    name: str = Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
    namespace: str | None = None
    uid: str | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None

    @property
    def identity(self) -> Identity | None:
        """A copy under another name is a new sweep, and has none."""
        parts = (self.annotations or {}).get(IDENTITY_ANNOTATION, "").split("/")
        return Identity(*parts) if len(parts) == len(Identity._fields) and parts[0] == self.name else None

    @property
    def origin(self) -> str:
        """The uid that the sweep began with. Its trials' names follow from it, and so outlast a move."""
        identity = self.identity
        return identity.origin if identity and identity.uid == self.uid else self.uid or ""

    @property
    def is_arriving(self) -> bool:
        """On a cluster: the sweep comes from a backup or an export, and has yet to be given its trials back."""
        return (identity := self.identity) is not None and identity.uid != self.uid
