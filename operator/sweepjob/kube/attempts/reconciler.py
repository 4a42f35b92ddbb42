"""Reconciles one trial: its record first, then its Job."""

import asyncio
import time

from sweepjob.api import names
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import attempts
from sweepjob.engine.records import to_record, to_status
from sweepjob.engine.trial import Attempt, Trial
from sweepjob.kube import telemetry
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.execution import Execution, is_gone, is_over
from sweepjob.kube.attempts.launching import Launch
from sweepjob.kube.attempts.listening import listen
from sweepjob.kube.cluster.server import JOBS, PODS, ApiError
from sweepjob.kube.cluster.views import Cause, JobView, PodView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.context import Context, slowdown

_NEWS_DELAY = 1
_CURVE_DELAY = 3
_DELETION_RETRY = 5
_LONGEST_RESTART_DELAY = 60


class TrialWorker(Worker):
    """Lives while the trial has anything to run, store or clean up."""

    def __init__(self, context: Context, trial: Trial) -> None:
        super().__init__({"namespace": context.namespace, "sweep": context.sweep.metadata.name, "trial": trial.name})
        self._context, self._trial = context, trial
        self._workload = context.workloads.by_trial[trial.index]
        trial.outputs = trial.outputs or context.factory.builder.outputs_path(trial)
        self.has_record = True
        self.losing_report_at: float | None = None

        self._changed_at: float | None = None
        self._stored_milestone = None if trial.index in context.sweep.unstored else self._milestone
        self._stored_news = self._news
        self._our_pods = {trial.attempt.pod_uid}
        self._delete_at: dict[str, float] = {}
        self._false_starts = 0
        self._is_unrecordable = False
        self._log_tail: asyncio.Task[None] | None = None
        self._begin_attempt()

    def take_new(self) -> None:
        """A new trial's record says all there is to say once it has been created."""
        self.has_record, self._stored_milestone = False, self._milestone
        self._context.sweep.unstored.pop(self._trial.index, None)

    def recover_slot(self) -> None:
        """After a restart, the slots are held by whatever is on the cluster."""
        sweep, trial = self._context.sweep, self._trial
        if trial.index in sweep.live and (self.execution.job or trial.attempt.pod_uid):
            sweep.occupy(trial)
        elif self._workload.jobs or self._pods() or trial.running_since is not None:
            sweep.slots[trial.index] = trial

    def observe(self) -> None:
        if self.execution.attempt is not self._trial.attempt:
            self.execution.intake.close()
            self._false_starts = 0 if self._has_run else self._false_starts + 1
            self._begin_attempt()
        self.execution.observe()
        self._has_run |= self._trial.phase is TrialPhase.RUNNING
        self._our_pods |= {pod.uid for pod in self._pods()}

    def note_change(self) -> None:
        """Wakes the worker only if the change is due sooner than those that it already knows of."""
        del self._context.sweep.unstored[self._trial.index]
        if self._changed_at is None or self._is_urgent or self._news != self._stored_news:
            self.wake()
        self._changed_at = self._changed_at or time.time()

    def close(self) -> None:
        self.execution.intake.close()

    async def reconcile(self) -> None:
        sweep, trial = self._context.sweep, self._trial
        before = trial.index in sweep.slots, self.has_record
        try:
            self.observe()
            await self._create_record()
            await self._store()
            await self._run()
            await self._store()
            if self._is_urgent or await self.execution.salvage():
                await self._clean_up()
                self._release_slot()
                await self._finish()
        finally:
            if self.done or trial.index in sweep.unstored or before != (trial.index in sweep.slots, self.has_record):
                self._context.replan()

    def _begin_attempt(self) -> None:
        # A node that rejects every pod must not be offered one after another at full speed.
        delay = min(_LONGEST_RESTART_DELAY, 2 ** min(self._false_starts, 8) // 4)
        self.execution = Execution(self._context, self._trial, self)
        self._launch = Launch(self._context, self._trial, self.execution, self, delay)
        self._has_run = False
        self._log_tail = None

    @property
    def _milestone(self) -> tuple[Attempt, TrialPhase | None]:
        """What must be stored before the cluster is changed because of it."""
        is_live = self._trial.index in self._context.sweep.live
        return self._trial.attempt, None if is_live else self._trial.phase

    @property
    def _news(self) -> tuple[TrialPhase, str | None]:
        return self._trial.phase, self._trial.reason

    @property
    def _is_urgent(self) -> bool:
        return self._milestone != self._stored_milestone

    async def _create_record(self) -> None:
        if not self.has_record:
            try:
                await self._context.store.create_trial(to_record(self._trial, self._context.sweep.metadata))
            except ApiError as error:
                if not error.refused:
                    raise
                if self._trial.index in self._context.sweep.live:
                    self._show(diagnosis.name_refusal(str(error), "RecordRefused"))
                    raise
                # The trial is over, and the sweep must be able to end.
                self.log.warning("The trial has no record: %s", error)
                self._is_unrecordable = True
            self.has_record = True
            self._context.replan()

    def lose_record(self) -> None:
        """The record was deleted. It is written again, as the sweep's result rests on it."""
        self.has_record, self._stored_milestone = False, None
        self.wake()

    async def _store(self, at_once: bool = False) -> None:
        """Decisions are written at once. Curves wait for more reports, the longer the more trials there are."""
        sweep, trial = self._context.sweep, self._trial
        if trial.index in sweep.unstored:
            self.note_change()
            self._context.replan()
        if not self._is_urgent:
            delay = _CURVE_DELAY * slowdown(self._context.intakes)
            if self._news != self._stored_news or self.execution.intake.is_annotation_full:
                delay = _NEWS_DELAY
            if self._changed_at is None or not (at_once or self.has_come(self._changed_at + delay)):
                return
        if self._log_tail is None and trial.index not in sweep.live and self.execution.outcome is None:
            # The log goes with the pod. It is fetched alongside, so that it does not delay the deletion.
            self._log_tail = asyncio.create_task(self.execution.keep_log_tail())
        await self._write()

    async def _write(self) -> None:
        trial, execution = self._trial, self.execution
        milestone, news, reports = self._milestone, self._news, execution.attempt.reports
        changed_at, self._changed_at = self._changed_at, None
        try:
            exists = await self._context.store.write_trial_status(trial.name, to_status(trial))
        except ApiError:
            self._changed_at = changed_at
            raise
        if not (exists or self._is_unrecordable):
            self.lose_record()
            return
        if news != self._stored_news and trial.phase in (TrialPhase.STOPPED, TrialPhase.FAILED):
            message, is_failure = f"{trial.name}: {trial.message}", trial.phase is TrialPhase.FAILED
            self._context.events.record(
                self._context.sweep.metadata, f"Trial{trial.phase}", message, warning=is_failure
            )
        self._stored_milestone, self._stored_news, execution.intake.stored = milestone, news, reports

    async def _run(self) -> None:
        execution = self.execution
        if self._is_urgent or not execution.is_wanted:
            return
        if execution.outcome is None and self._trial.phase is TrialPhase.PENDING:
            self._show(await self._launch.advance())
        if (pod := execution.reporter) and execution.outcome is None and self._trial.phase is TrialPhase.RUNNING:
            self._show(execution.intake.blockage(pod, is_silent=self.has_come(execution.intake.blocked_from(pod))))
            await execution.intake.acknowledge(pod)
            await listen(self._context, self._trial, execution, self)
        if execution.outcome:
            await execution.conclude(execution.outcome)
        if execution.attempt is not self._trial.attempt:
            self.wake()

    def _show(self, obstacle: Cause | None) -> None:
        if obstacle:
            attempts.obstruct(self._context.sweep, self._trial, *obstacle)
        else:
            attempts.unobstruct(self._context.sweep, self._trial)

    def _pods(self) -> list[PodView]:
        """The pods of all of the trial's Jobs, and those that were once theirs."""
        jobs = self._workload.jobs
        return [pod for pod in self._workload.pods.values() if pod.owner_uid in jobs or pod.uid in self._our_pods]

    def _leftovers(self) -> tuple[list[JobView], list[PodView]]:
        """The Jobs and pods that are not part of an attempt which should be running."""
        trial = self._trial
        is_wanted = trial.attempt.launched and trial.index in self._context.sweep.live
        name = names.job_name(trial.name, trial.attempt.number)
        wanted = {job.uid for job in self._workload.jobs.values() if is_wanted and job.name == name}
        jobs = [job for job in self._workload.jobs.values() if job.uid not in wanted and not job.deleted]
        pods = [pod for pod in self._pods() if pod.owner_uid not in wanted and not pod.gone]
        return jobs, [pod for pod in pods if not (is_wanted and pod in self.execution.pods)]

    async def _clean_up(self) -> None:
        if self._is_urgent:
            return
        api, namespace = self._context.api, self._context.namespace
        jobs, pods = self._leftovers()
        for job in jobs:
            if self.losing_report_at:
                telemetry.DECISION_SECONDS.observe(time.time() - self.losing_report_at)
                self.losing_report_at = None
            await api.delete(JOBS.path(namespace, job.name), job.uid)
            self._workload.jobs[job.uid].gone = True
        for pod in pods:
            await self._delete_pod(pod)

    async def _delete_pod(self, pod: PodView) -> None:
        """The garbage collector does this too, but it has a queue, and never comes to an orphaned pod."""
        due = self._delete_at.setdefault(pod.uid, time.time() + (_DELETION_RETRY if pod.ended else 0))
        if pod.deleted or not self.has_come(due):
            return
        existed = await self._context.api.delete(PODS.path(self._context.namespace, pod.name), pod.uid)
        pod.gone = pod.gone or not existed
        self._delete_at[pod.uid] = time.time() + _DELETION_RETRY
        self.wake()

    def _release_slot(self) -> None:
        sweep, trial = self._context.sweep, self._trial
        is_wanted = trial.attempt.launched and trial.index in sweep.live
        jobs, pods = self._leftovers()
        if trial.index not in sweep.slots or is_wanted or jobs or self._is_urgent:
            return
        # A paused trial's last reports count, so its sidecar is waited for too.
        is_paused = trial.phase is TrialPhase.PAUSED
        if all(is_over(pod, self.has_come) or (pod.trainer.exit and not is_paused) for pod in pods):
            if is_paused:
                attempts.exited(sweep, trial, time.time())
            attempts.release(sweep, trial)

    async def _finish(self) -> None:
        if self._log_tail:
            await self._log_tail
        if not self._is_idle():
            return
        await self._store(at_once=True)
        self.done = self._is_idle() and self._changed_at is None and self.has_record and not self._is_urgent

    def _is_idle(self) -> bool:
        sweep, (jobs, pods) = self._context.sweep, self._leftovers()
        if self._trial.index in sweep.live or self._trial.index in sweep.slots or jobs:
            return False
        return all(is_gone(pod, self.has_come) for pod in pods)
