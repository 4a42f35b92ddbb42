"""What the operator's workers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sweepjob.api.base import Json
from sweepjob.engine.sweep import Sweep
from sweepjob.kube.builders import Builder
from sweepjob.kube.events import Recorder
from sweepjob.kube.server import JOBS, ROLE_BINDINGS, SERVICES, ApiServer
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
    intakes: dict[str, "Intake"]
    namespace: str
    sweep: Sweep
    builder: Builder
    store: Store
    workloads: Workloads
    replan: Callable[[], None]
    """Tells the sweep's worker that the engine has news."""
    last_report_at: float = 0
    _provided: set[tuple[str, str]] = field(default_factory=set)

    async def create_job(self, job: Json) -> Json | None:
        """Creates what the Job's pods need, if that is new, and then the Job."""
        for resource, body in ((SERVICES, self.builder.service()), (ROLE_BINDINGS, self.builder.role_binding(job))):
            if body and (key := (resource.plural, body["metadata"]["name"])) not in self._provided:
                await self.api.create(resource.path(self.namespace), body)
                self._provided.add(key)
        return await self.api.create(JOBS.path(self.namespace), job)
