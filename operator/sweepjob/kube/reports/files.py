"""Finds the sweep that a courier's or a vault's call is about."""

import math
import time
from collections.abc import Callable, Mapping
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


class Watched(Protocol):
    metadata: Metadata

    @property
    def has_ended(self) -> bool: ...


class Desks(dict[str, Desk]):
    """By the sweep's uid. One that is being loaded has no desk yet, and its pods wait for it."""

    def __init__(self) -> None:
        self._sweeps: Mapping[str, Watched] = {}
        self._all_seen_at = math.inf

    def follow(self, sweeps: Mapping[str, Watched]) -> None:
        """The controller's own, which its watch is about to fill."""
        self._sweeps, self._all_seen_at = sweeps, time.time() + _FIRST_LIST_SECONDS

    def permit(self, pod: str, ask: Ask) -> Permit:
        if permit := next(filter(None, (desk.permit(pod, ask) for desk in self.values())), None):
            return permit
        # The pods of a deleted sweep must let go of their GPUs.
        may_go_on = self._may_go_on(lambda sweep: names.folder_index(sweep.name, sweep.origin, ask.trial) is not None)
        return Permit("wait" if may_go_on else "skip")

    def chores(self, pod: str, holdings: Holdings) -> Chores:
        desk = self.get(holdings.sweep)
        chores = desk.chores(pod, holdings) if desk else None
        return chores or Chores(leave=not self._may_go_on(lambda sweep: sweep.uid == holdings.sweep))

    def _may_go_on(self, is_meant: Callable[[Metadata], bool]) -> bool:
        meant = (each for each in self._sweeps.values() if is_meant(each.metadata))
        return time.time() < self._all_seen_at or any(not each.has_ended for each in meant)
