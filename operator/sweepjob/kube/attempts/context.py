"""What the attempts of all sweeps share, and what those of one sweep do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from sweepjob.api.sweep import SweepJob
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.attempts.inventory import Inventory
from sweepjob.kube.cluster.events import Recorder, Warnings
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.logs.archive import Archive
from sweepjob.kube.logs.commons import Commons
from sweepjob.kube.reports.files import Desks
from sweepjob.kube.reports.intake import Intake
from sweepjob.kube.settings import Settings

_PODS_AT_FULL_PACE = 100


@dataclass(frozen=True)
class Operator:
    api: ApiServer
    express: ApiServer
    """For the calls that stop a losing trial, which must not queue behind all others."""
    lister: Lister
    settings: Settings
    events: Recorder
    warnings: WeakValueDictionary[str, Warnings] = field(default_factory=WeakValueDictionary)
    """By namespace, for as long as a sweep runs there."""
    intakes: dict[str, Intake] = field(default_factory=dict)
    """By the uid of the one pod that may report to each."""
    desks: Desks = field(default_factory=Desks)
    logs: Commons = field(default_factory=Commons)

    @property
    def slowdown(self) -> float:
        """By how much writes of mere progress are spaced out, so that their rate stays the same in a busy cluster."""
        return max(1, len(self.intakes) / _PODS_AT_FULL_PACE)


@dataclass
class Context:
    api: ApiServer
    express: ApiServer
    namespace: str
    job: SweepJob
    factory: Factory
    inventory: Inventory
    warnings: Warnings
    intakes: dict[str, Intake]
    replan: Callable[[], None]
    intake: type[Intake]
    archive: Archive
