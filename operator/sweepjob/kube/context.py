"""What the operator's workers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sweepjob.engine.sweep import Sweep
from sweepjob.kube.events import Recorder, Warnings
from sweepjob.kube.factory import Factory
from sweepjob.kube.server import ApiServer
from sweepjob.kube.settings import Settings
from sweepjob.kube.store import Store
from sweepjob.kube.workloads import Workloads

if TYPE_CHECKING:
    from sweepjob.kube.intake import Intake


@dataclass(frozen=True)
class Operator:
    """What all sweeps share."""

    api: ApiServer
    settings: Settings
    events: Recorder
    intakes: dict[str, "Intake"] = field(default_factory=dict)
    """By the uid of the one pod that may report to each."""


@dataclass
class Context:
    """What the workers of one sweep share."""

    api: ApiServer
    events: Recorder
    warnings: Warnings
    intakes: dict[str, "Intake"]
    namespace: str
    sweep: Sweep
    factory: Factory
    store: Store
    workloads: Workloads
    replan: Callable[[], None]
    """Tells the sweep's worker that the engine has news."""
    last_report_at: float = 0
