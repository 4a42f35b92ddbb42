"""Reads and writes a sweep's records."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialStatus
from sweepjob.engine.warm_start import choose_parents
from sweepjob.errors import ManifestError
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import SWEEPS, TRIALS, ApiServer, Resource
from sweepjob.kube.sweeps.shelf import DiskShelf
from sweepjob.kube.sweeps.waiting import NotYetError
from sweepjob.manifest.parsing import parse_sweep

_MOST_TRIALS_IN_A_SHARED_LIST = 500


class Identity(NamedTuple):
    name: str
    uid: str
    owner_uids: list[str]


class Trials:
    """A sweep's records, each read into memory only when its turn comes."""

    def __init__(self) -> None:
        self._shelf = DiskShelf()
        self._bodies: dict[int, Callable[[], Json]] = {}

    def add(self, body: Json) -> None:
        self._bodies[body["spec"]["index"]] = self._shelf(body)

    def __len__(self) -> int:
        return len(self._bodies)

    def __iter__(self) -> Iterator[SweepTrial]:
        return (SweepTrial.model_validate(self._bodies[index]()) for index in sorted(self._bodies))


@dataclass
class Parent:
    sweep: SweepJob
    trials: Trials = field(default_factory=Trials)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


_parents: WeakValueDictionary[object, Parent] = WeakValueDictionary()
_large_lists = asyncio.Lock()


class Store:
    """Backup tools aside, the operator is the only writer of a status, so each write replaces it whole."""

    def __init__(self, api: ApiServer, lister: Lister, sweep: Metadata) -> None:
        self._api, self._lister = api, lister
        self.sweep = sweep

    async def trials(self, expected: int) -> Trials:
        trials = Trials()

        def read(body: Json) -> None:
            if is_trial_of(self.sweep, body):
                trials.add(body)

        path, uid = TRIALS.path(self.sweep.namespace), self.sweep.uid or ""
        if expected <= _MOST_TRIALS_IN_A_SHARED_LIST:
            await self._lister.of_sweep(path, uid, read)
        else:
            # Small sweeps must not queue behind the many pages of a large one. Each page takes much memory.
            async with _large_lists:
                await Lister(self._api).of_sweep(path, uid, read)
        return trials

    async def identities(self, resource: Resource) -> list[Identity]:
        path, uid = resource.path(self.sweep.namespace), self.sweep.uid or ""
        found, _ = await self._lister.of_sweep(path, uid, _identity, metadata_only=True)
        return found

    async def parents(self, sweep: SweepJob) -> list[Parent]:
        if sweep.spec.warm_start is None:
            return []
        others = [other async for body in self._api.items(SWEEPS.path(self.sweep.namespace)) if (other := _valid(body))]
        named = sweep.status.parents or sweep.spec.warm_start.parents or ()
        for other in others:
            if other.metadata.is_arriving and other.metadata.name in named:
                message = f"Its parent {other.metadata.name} is still being imported or restored."
                raise NotYetError(SweepReason.RESTORING, message)
        whole = (other for other in others if not other.metadata.is_arriving)
        return [await self._parent(parent) for parent in choose_parents(sweep, whole)]

    async def _parent(self, sweep: SweepJob) -> Parent:
        """Sweeps that start from the same parent at about the same time share its records."""
        key = sweep.metadata.uid, sweep.status.completion_time
        parent = _parents.get(key) or _parents.setdefault(key, Parent(sweep))
        async with parent.reading:
            if not parent.trials:
                parent.trials = await Store(self._api, self._lister, sweep.metadata).trials(sweep.status.trials.total)
        return parent

    async def create_trial(self, record: SweepTrial) -> None:
        metadata = names.owned_by(self.sweep.name, self.sweep.uid, record.metadata.name)
        body = record.to_dict() | {
            "metadata": metadata | {"labels": record.metadata.labels, "annotations": names.KEEP_STATUS}
        }
        del body["status"]
        await self._api.create(TRIALS.path(self.sweep.namespace), body)

    async def write_trial_status(self, name: str, status: TrialStatus) -> bool:
        """False if the record has been deleted."""
        patch = [{"op": "add", "path": "/status", "value": status.to_dict()}]
        return await self._api.patch(TRIALS.path(self.sweep.namespace, name, "status"), patch) is not None

    async def write_status(self, status: SweepStatus, version: str | None = None) -> Json | None:
        """Returns the sweep as it is now. A newer sweep of the same name is left alone, as is any other `version`."""
        guard, value = ("resourceVersion", version) if version else ("uid", self.sweep.uid)
        patch = [
            {"op": "test", "path": f"/metadata/{guard}", "value": value},
            {"op": "add", "path": "/status", "value": status.to_dict()},
        ]
        return await self._api.patch(SWEEPS.path(self.sweep.namespace, self.sweep.name, "status"), patch)

    async def annotate(self, annotations: dict[str, str | None]) -> Json | None:
        """Returns the sweep as it is now."""
        patch = {"metadata": {"uid": self.sweep.uid, "annotations": annotations}}
        return await self._api.patch(SWEEPS.path(self.sweep.namespace, self.sweep.name), patch)


def is_trial_of(sweep: Metadata, body: Json) -> bool:
    """A copy of a record under another name keeps its labels."""
    return bool(body["metadata"]["name"] == names.trial_name(sweep.name, sweep.origin, body["spec"]["index"]))


def _identity(body: Json) -> Identity:
    metadata = body["metadata"]
    owners = [owner["uid"] for owner in metadata.get("ownerReferences", ())]
    return Identity(metadata["name"], metadata["uid"], owners)


def _valid(body: Json) -> SweepJob | None:
    try:
        return parse_sweep(body)
    except ManifestError:
        return None
