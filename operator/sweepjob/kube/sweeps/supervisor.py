"""Runs one unfinished sweep: plans, draws new trials, and keeps a worker on each trial that needs one."""

import asyncio
import time
from collections.abc import Callable, Coroutine

from sweepjob.api.base import Json, Parameters
from sweepjob.api.reasons import TrialReason
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.planner import Plan, advance
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial
from sweepjob.kube.attempts.factory import Factory
from sweepjob.kube.attempts.reconciler import TrialWorker
from sweepjob.kube.attempts.workloads import Workloads
from sweepjob.kube.cluster.events import Warnings
from sweepjob.kube.cluster.server import JOBS
from sweepjob.kube.context import Context, Operator
from sweepjob.kube.kinds.job import Builder
from sweepjob.kube.sweeps.resync import Resync
from sweepjob.kube.sweeps.store import Store, is_trial_of
from sweepjob.kube.telemetry import Accountant

_CALLS_PER_SWEEP = 8
# A sidecar that holds reports which are not stored calls at least every 5 s.
_CATCH_UP_SECONDS = 7


class Supervisor:
    """Planning never waits for the network, so a slow call about one trial delays no decision about another."""

    def __init__(self, operator: Operator, sweep: Sweep, replan: Callable[[], None]) -> None:
        metadata = sweep.metadata
        namespace = metadata.namespace or ""
        self._api = api = operator.api.share(_CALLS_PER_SWEEP)
        self._operator = operator
        self.sweep = sweep
        self.context = Context(
            api=api,
            namespace=namespace,
            sweep=sweep,
            factory=self._factory(),
            store=Store(api, operator.lister, metadata),
            workloads=Workloads(operator.lister, namespace, metadata.uid or "", self._on_workload_change),
            events=operator.events,
            warnings=operator.warnings.setdefault(namespace, Warnings(operator.api, namespace)),
            intakes=operator.intakes,
            replan=replan,
        )
        self._accountant = Accountant(sweep)
        self._workers: dict[int, TrialWorker] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._draw: asyncio.Task[Parameters | None] | None = None
        self._newest: TrialWorker | None = None
        self._is_ready = False
        self._catch_up_until = 0.0
        self._resync = Resync(self.context, lambda trial: trial.index not in self._workers, self._restore_record)

    async def recover(self) -> None:
        """Finds out what is running, before anything is decided."""
        sweep, workloads = self.sweep, self.context.workloads
        await workloads.refresh(after=time.time())
        # Without its record, a Job's results would belong to no parameters.
        for index in workloads.by_trial.keys() - sweep.trials.keys():
            for job in workloads.by_trial.pop(index).jobs.values():
                await self.context.api.delete(JOBS.path(self.context.namespace, job.name), job.uid)
        in_progress = [trial.index for trial in sweep.paused.values() if trial.running_since is not None]
        for index in {*sweep.live, *in_progress, *workloads.by_trial} & sweep.trials.keys():
            self._worker(self.sweep.trials[index]).recover_slot()
        self._is_ready = True
        for worker in self._workers.values():
            worker.observe()
        if sweep.slots:
            self._catch_up_until = time.time() + _CATCH_UP_SECONDS
        self._spawn(self._resync.work())

    def edit(self, job: SweepJob) -> None:
        self.sweep.metadata = job.metadata
        self.sweep.edit(job.spec)
        self.context.factory = self._factory()
        for worker in self._workers.values():
            worker.wake()

    def step(self) -> tuple[SweepStatus | None, float | None]:
        """Returns the status, unless it would get ahead of the trials' records, and when to step again."""
        sweep, now = self.sweep, time.time()
        is_catching_up = now < self._catch_up_until and self._awaits_reports()
        plan = advance(sweep, now, has_all_reports=not is_catching_up)
        self._carry_out(plan)
        self._accountant.update()
        status = summarize(sweep, plan.ending, now)
        if self._newest and not self._newest.has_record:
            status = status.model_copy(
                update={"trials": status.trials.model_copy(update={"total": sweep.next_index - 1})}
            )
        wake_at = self._catch_up_until if is_catching_up else plan.wake_at
        return None if status.phase.finished and self._workers else status, wake_at

    async def confirm_end(self) -> bool:
        """False if the cluster turns out to have something left to clean up or to restore."""
        await self._resync.look_for_the_last_time()
        return not self._workers

    def on_trial(self, body: Json, gone: bool) -> None:
        trial = self.sweep.trials.get(body["spec"]["index"])
        # A trial also leaves the watch by finishing.
        if trial is None or trial.phase.finished or not is_trial_of(self.sweep.metadata, body):
            return
        if gone:
            self._restore_record(trial)
        elif body["spec"].get("stop"):
            trial.stop_requested = True
            self.context.replan()

    def close(self) -> None:
        for task in (*self._tasks, self._draw):
            if task:
                task.cancel()

    def _awaits_reports(self) -> bool:
        running = (index for index, trial in self.sweep.live.items() if trial.phase is TrialPhase.RUNNING)
        return not all(self._workers[index].execution.intake.has_caught_up for index in running)

    def _factory(self) -> Factory:
        sweep = self.sweep
        builder = Builder(sweep.metadata, sweep.spec, sweep.space, self._operator.settings)
        return Factory(self._api, sweep.metadata.namespace, builder)

    def _carry_out(self, plan: Plan) -> None:
        for trial in plan.halt:
            if trial.reason in (TrialReason.EARLY_TERMINATED, TrialReason.SET_ASIDE):
                self._worker(trial).losing_report_at = self.context.last_report_at
        for trial in plan.start:
            self._worker(trial).wake()
        # Records are created one at a time, so that a crash leaves no gap in the indices.
        if plan.new_trials and (self._newest is None or self._newest.has_record):
            self._add_trial()
        while self.sweep.unstored:
            self._worker(next(iter(self.sweep.unstored.values()))).note_change()

    def _add_trial(self) -> None:
        if self._draw is None:
            self._draw = asyncio.create_task(asyncio.to_thread(self.sweep.prepare_draw()))
            self._draw.add_done_callback(lambda _: self.context.replan())
        elif self._draw.done():
            draw, self._draw = self._draw, None
            if trial := self.sweep.add_trial(draw.result()):
                self._newest = self._worker(trial)
                self._newest.take_new()
            self.context.replan()

    def _restore_record(self, trial: Trial) -> None:
        self._worker(trial).lose_record()
        message = f"{trial.name} was deleted, and is being restored. To stop a trial, set its spec.stop."
        self.context.events.record(self.sweep.metadata, "TrialRestored", message, warning=True)

    def _on_workload_change(self, index: int) -> None:
        if not self._is_ready:
            return
        workloads = self.context.workloads
        has_job = any(not job.deleted for job in workloads.by_trial[index].jobs.values())
        if index not in self._workers and not (has_job and index in self.sweep.trials):
            del workloads.by_trial[index]
            return
        worker = self._worker(self.sweep.trials[index])
        worker.observe()
        worker.wake()
        self.context.replan()

    def _worker(self, trial: Trial) -> TrialWorker:
        if trial.index not in self._workers:
            self._workers[trial.index] = worker = TrialWorker(self.context, trial)
            self._spawn(self._work(trial.index, worker))
        return self._workers[trial.index]

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _work(self, index: int, worker: TrialWorker) -> None:
        try:
            await worker.work()
        finally:
            worker.close()
        del self._workers[index]
        self.context.workloads.by_trial.pop(index, None)
