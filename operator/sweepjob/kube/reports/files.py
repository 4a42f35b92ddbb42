"""Finds the sweep that a courier's or a vault's call is about."""

import time
from typing import Protocol

from pydantic import TypeAdapter

from sweepjob.api import names
from sweepjob.api.meta import Metadata
from sweepjob.files.protocol import Ask, Chores, Holdings, Permit

_FIRST_LIST_SECONDS = 30
decode_ask, decode_holdings = TypeAdapter(Ask).validate_json, TypeAdapter(Holdings).validate_json


class Desk(Protocol):
    def permit(self, pod: str, ask: Ask) -> Permit | None: ...

    def chores(self, pod: str, holdings: Holdings) -> Chores | None: ...


class Desks(dict[str, Desk]):
    """By the sweep's uid."""

    def __init__(self) -> None:
        self.unfinished: dict[str, Metadata] = {}
        """Also the sweeps that are still being loaded."""
        self.watching_since = float("inf")

    def permit(self, pod: str, ask: Ask) -> Permit:
        if permit := next(filter(None, (desk.permit(pod, ask) for desk in self.values())), None):
            return permit
        # The pods of a deleted sweep must let go of their GPUs.
        may_exist = any(
            names.folder_index(each.name, each.origin, ask.trial) is not None for each in self.unfinished.values()
        )
        return Permit("wait" if may_exist or time.time() < self.watching_since + _FIRST_LIST_SECONDS else "skip")

    def chores(self, pod: str, holdings: Holdings) -> Chores:
        return next(filter(None, (desk.chores(pod, holdings) for desk in self.values())), Chores())
