"""The executor that runs each attempt as a workload on the cluster."""

import time
from collections.abc import Callable, Sequence

from sweepjob.api import names
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import ResumeSource
from sweepjob.engine.executor import Attempt, Channel, Executor, Found
from sweepjob.kube.attempts.context import Context, Operator
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.attempts.inventory import Inventory
from sweepjob.kube.attempts.reconciler import TrialReconciler
from sweepjob.kube.cluster.events import Warnings
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.cluster.worker import Crew
from sweepjob.kube.logs.archive import Archive
from sweepjob.kube.reports.intake import Intake

_LONGEST_RESTART_DELAY = 60


class Workloads(Executor):
    """Keeps a reconciler on each trial that has anything to run or to clean up."""

    def __init__(
        self,
        operator: Operator,
        api: ApiServer,
        job: SweepJob,
        replan: Callable[[], None],
        intake: type[Intake] = Intake,
    ) -> None:
        namespace = job.metadata.namespace or ""
        self._settings = operator.settings
        self.inventory = Inventory(operator.lister, namespace, job.metadata.uid or "", self._on_change)
        warnings = operator.warnings.setdefault(namespace, Warnings(operator.api, namespace))
        factory = Factory(api, job, operator.settings)
        self.archive = Archive(operator.api, operator.lister, operator.events, operator.logs, operator.settings, job)
        self._context = Context(
            api,
            operator.express,
            namespace,
            job,
            factory,
            self.inventory,
            warnings,
            operator.intakes,
            replan,
            intake,
            self.archive,
        )
        self.crew = Crew[TrialReconciler](self._on_done)
        self._false_starts: dict[int, int] = {}
        self._resumed: Sequence[ResumeSource] = ()
        self._is_open = False

    def start(self, attempt: Attempt, channel: Channel) -> None:
        self.archive.note_start(attempt)
        # A node that rejects every pod must not be offered one after another at full speed.
        delay = min(_LONGEST_RESTART_DELAY, 2 ** min(self._false_starts.get(attempt.index, 0), 8) // 4)
        self._reconciler(attempt.index).take(attempt, channel, delay)

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        false_starts = self._false_starts.pop(attempt.index, 0)
        if not self.crew[attempt.index].halt(is_pause=is_pause).has_started:
            self._false_starts[attempt.index] = false_starts + 1

    def look(self, attempt: Attempt, *, with_text: bool) -> None:
        self.crew[attempt.index].look(with_text=with_text)

    def recover(self, attempt: Attempt, channel: Channel, *, is_live: bool) -> Found:
        """The inventory has just been refreshed."""
        holdings, name = self.inventory.by_trial.get(attempt.index), names.job_name(attempt.trial, attempt.number)
        workloads = holdings.workloads.values() if holdings else ()
        has_pod = attempt.place is not None and (is_live or (holdings is not None and attempt.place in holdings.pods))
        if not (has_pod or workloads):
            return Found.NOTHING
        self._reconciler(attempt.index).take(attempt, channel)
        return Found.RUNNING if has_pod or any(each.name == name for each in workloads) else Found.REMAINS

    def open(self, resumed: Sequence[ResumeSource] = ()) -> None:
        """Every attempt that is wanted has been recovered, so whatever else turns up is left over."""
        self._is_open, self._resumed = True, resumed
        self.edit(self._context.job)
        for index in list(self.inventory.by_trial):
            self._on_change(index)

    def edit(self, job: SweepJob) -> None:
        self._context.job, self._context.factory = job, Factory(self._context.api, job, self._settings, self._resumed)
        for reconciler in self.crew.values():
            reconciler.wake()

    def is_outdated(self, attempt: Attempt) -> bool:
        """Its workload was made from a template that has been edited since."""
        holdings, name = self.inventory.by_trial.get(attempt.index), names.job_name(attempt.trial, attempt.number)
        workloads = holdings.workloads.values() if holdings else ()
        return any(
            each.name == name and each.template_hash != self._context.factory.template_hash for each in workloads
        )

    def note_loss(self, index: int) -> None:
        """The trial has just lost, so the time until its deletion is worth measuring."""
        if reconciler := self.crew.get(index):
            reconciler.lost_at = (
                reconciler.lost_at or max(each.reported_at for each in self.crew.values()) or time.time()
            )

    @property
    def awaits_reports(self) -> bool:
        return any(reconciler.awaits_reports for reconciler in self.crew.values())

    def _reconciler(self, index: int) -> TrialReconciler:
        return self.crew.get(index) or self.crew.hire(index, TrialReconciler(self._context, index))

    def _on_change(self, index: int) -> None:
        if not self._is_open:
            return
        if index in self.crew or any(not each.deleted for each in self.inventory.by_trial[index].workloads.values()):
            self._reconciler(index).observe()
        else:
            del self.inventory.by_trial[index]

    def _on_done(self, index: int) -> None:
        self.inventory.by_trial.pop(index, None)
        self._context.replan()
