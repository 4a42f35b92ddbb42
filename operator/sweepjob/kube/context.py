"""What the operator's workers share."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from sweepjob.engine.sweep import Sweep
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.attempts.workloads import Workloads
from sweepjob.kube.cluster.events import Recorder, Warnings
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.settings import Settings
from sweepjob.kube.sweeps.store import Store

if TYPE_CHECKING:
    from sweepjob.kube.reports.intake import Intake

_PODS_AT_FULL_PACE = 100


def slowdown(intakes: Sized) -> float:
    """By how much writes of mere progress are spaced out, so that their rate stays the same in a busy cluster."""
    return max(1, len(intakes) / _PODS_AT_FULL_PACE)


@dataclass(frozen=True)
class Operator:
    """What all sweeps share."""

    api: ApiServer
    lister: Lister
    settings: Settings
    events: Recorder
    warnings: WeakValueDictionary[str, Warnings] = field(default_factory=WeakValueDictionary)
    """By namespace, for as long as a sweep runs there."""
    intakes: dict[str, Intake] = field(default_factory=dict)
    """By the uid of the one pod that may report to each."""


@dataclass
class Context:
    """What the workers of one sweep share."""

    api: ApiServer
    events: Recorder
    warnings: Warnings
    intakes: dict[str, Intake]
    namespace: str
    sweep: Sweep
    factory: Factory
    store: Store
    workloads: Workloads
    replan: Callable[[], None]
    """Tells the sweep's worker that the engine has news."""
    last_report_at: float = 0
