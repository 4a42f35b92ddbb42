"""A cache of one sweep's Jobs and pods, by trial."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.kube.server import JOBS, PODS, ApiServer, Resource
from sweepjob.kube.views import JobView, PodView, View


@dataclass
class Workload:
    """One trial's Jobs and pods, by uid. Deleted ones stay, marked as gone, since their last state matters."""

    jobs: dict[str, JobView] = field(default_factory=dict)
    pods: dict[str, PodView] = field(default_factory=dict)


class Workloads:
    """Merges watch events, lists and the replies to our own writes, so that no object ever goes back in time."""

    def __init__(self, api: ApiServer, namespace: str, sweep_uid: str, on_change: Callable[[int], None]) -> None:
        self._api = api
        self._namespace, self._sweep_uid = namespace, sweep_uid
        self._on_change = on_change
        self._refreshing = asyncio.Lock()
        self.by_trial: defaultdict[int, Workload] = defaultdict(Workload)
        self._listed_at = 0.0

    def apply(self, resource: Resource, body: Json, gone: bool = False) -> None:
        if (index := self._merge(resource, body, gone)) is not None:
            self._on_change(index)

    async def refresh(self, after: float) -> None:
        """Lists everything again, unless that was done after the given time. A watch can miss deletions."""
        async with self._refreshing:
            if self._listed_at >= after:
                return
            started_at = time.time()
            changed: set[int] = set()
            try:
                for resource in (JOBS, PODS):
                    await self._list(resource, changed)
                self._listed_at = started_at
            finally:
                # What was merged before an error would not be news the next time.
                for index in sorted(changed):
                    self._on_change(index)

    async def _list(self, resource: Resource, changed: set[int]) -> None:
        listed, version = set(), 0
        selector = f"{names.SWEEP_UID_LABEL}={self._sweep_uid}"
        async for page in self._api.pages(resource.path(self._namespace), labelSelector=selector):
            version = page.version
            listed |= {body["metadata"]["uid"] for body in page.items}
            changed |= {index for body in page.items if (index := self._merge(resource, body)) is not None}
        for index, workload in self.by_trial.items():
            views: list[View] = [*workload.jobs.values()] if resource == JOBS else [*workload.pods.values()]
            for view in views:
                if not view.gone and view.uid not in listed and view.version <= version:
                    view.gone = True
                    changed.add(index)

    def _merge(self, resource: Resource, body: Json, gone: bool = False) -> int | None:
        """Returns the trial's index if this is news."""
        label = body["metadata"].get("labels", {}).get(names.INDEX_LABEL, "")
        if not label.isdecimal():
            return None
        index = int(label)
        if resource == PODS:
            return index if _keep_newer(self.by_trial[index].pods, PodView.of(body, gone)) else None
        job = JobView.of(body, gone)
        is_ours = job.owner_uid == self._sweep_uid
        return index if is_ours and _keep_newer(self.by_trial[index].jobs, job) else None


def _keep_newer(views: dict[str, Json], view: View) -> bool:
    known = views.get(view.uid)
    if known and (known.gone or known.version > view.version or (known.version == view.version and not view.gone)):
        return False
    views[view.uid] = view
    return True
