"""A cache of one sweep's workloads and pods, by the number of their trial or worker."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import PODS, Resource
from sweepjob.kube.cluster.views import PodView, View, WorkloadView
from sweepjob.kube.kinds import KIND


@dataclass
class Holdings:
    """One trial's workloads and pods, by uid. Deleted ones stay, marked as gone, since their last state matters."""

    workloads: dict[str, WorkloadView] = field(default_factory=dict)
    pods: dict[str, PodView] = field(default_factory=dict)

    def of(self, resource: Resource) -> dict[str, Any]:
        return self.pods if resource == PODS else self.workloads


class Inventory:
    """Merges watch events, lists and the replies to our own writes, so that no object ever goes back in time."""

    def __init__(self, lister: Lister, namespace: str, sweep_uid: str, on_change: Callable[[int], None]) -> None:
        self._lister = lister
        self._namespace, self._sweep_uid = namespace, sweep_uid
        self._on_change = on_change
        self._refreshing = asyncio.Lock()
        self.by_trial: defaultdict[int, Holdings] = defaultdict(Holdings)
        self._listed_at = 0.0

    def apply(self, resource: Resource, body: Json, gone: bool = False) -> None:
        if (found := self._read(resource, body, gone)) and self._merge(resource, *found):
            self._on_change(found[0])

    async def refresh(self, after: float) -> None:
        """Lists everything again, unless that was done after the given time. A watch can miss deletions."""
        async with self._refreshing:
            if self._listed_at >= after:
                return
            started_at = time.time()
            changed: set[int] = set()
            try:
                for resource in (KIND.resource, PODS):
                    changed |= await self._list(resource)
                self._listed_at = started_at
            finally:
                # What was merged before an error would not be news the next time.
                for index in sorted(changed):
                    self._on_change(index)

    async def _list(self, resource: Resource) -> set[int]:
        """Returns the trials of which there is news."""
        path, read = resource.path(self._namespace), partial(self._read, resource)
        found, version = await self._lister.of_sweep(path, self._sweep_uid, read)
        changed = {index for index, view in found if self._merge(resource, index, view)}
        listed = {view.uid for _, view in found}
        for index, holdings in self.by_trial.items():
            for view in holdings.of(resource).values():
                if not view.gone and view.uid not in listed and view.version <= version:
                    view.gone = True
                    changed.add(index)
        return changed

    def _read(self, resource: Resource, body: Json, gone: bool = False) -> tuple[int, View] | None:
        """The trial's index and the object's view, unless it is none of a trial's."""
        labels = body["metadata"].get("labels", {})
        label = labels.get(names.INDEX_LABEL) or labels.get(names.WORKER_LABEL, "")
        if not label.isdecimal():
            return None
        view = PodView.of(body, gone) if resource == PODS else KIND.view(body, gone)
        return (int(label), view) if resource == PODS or view.owner_uid == self._sweep_uid else None

    def _merge(self, resource: Resource, index: int, view: View) -> bool:
        """True if this is news."""
        views = self.by_trial[index].of(resource)
        known = views.get(view.uid)
        if known and (known.gone or known.version > view.version or (known.version == view.version and not view.gone)):
            return False
        views[view.uid] = view
        return True
