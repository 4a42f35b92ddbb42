"""Reconciles one trial's workloads and pods with the attempt that is wanted, if any."""

import time

from sweepjob.api.log import LogKey
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Channel
from sweepjob.kube import telemetry
from sweepjob.kube.attempts.context import Context
from sweepjob.kube.attempts.execution import Execution, is_gone, is_over
from sweepjob.kube.attempts.launching import Launch
from sweepjob.kube.cluster.server import PODS
from sweepjob.kube.cluster.views import PodView, WorkloadView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.kinds import KIND
from sweepjob.kube.logs.recording import Recording, speaker

_DELETION_RETRY = 5


class TrialReconciler(Worker):
    """An attempt's life, in order: `Launch` starts it, `Execution` follows it to its outcome, and this removes it."""

    def __init__(self, context: Context, index: int) -> None:
        super().__init__({"namespace": context.namespace, "sweep": context.job.metadata.name, "trial": index})
        self._context, self._holdings = context, context.inventory.by_trial[index]
        self._execution: Execution | None = None
        self._launch: Launch | None = None
        self._our_pods: set[str | None] = set()
        self._delete_at: dict[str, float] = {}
        self._recordings: dict[str, Recording] = {}
        """By the pod's uid."""
        self._is_pause = self._holds_slot = False
        self._look_with_text: bool | None = None
        self.lost_at: float | None = None

    def take(self, attempt: Attempt, channel: Channel, delay: float = 0) -> None:
        self._close_intake()
        self._execution = Execution(self._context, attempt, channel, self)
        self._launch = Launch(self._context, self._execution, self, delay)
        self._our_pods.add(attempt.place)
        self._holds_slot, self._look_with_text, self.done = True, None, False
        self.wake()

    def halt(self, *, is_pause: bool) -> Execution:
        assert self._execution is not None
        self._execution.halt()
        self._is_pause = is_pause
        self.wake()
        return self._execution

    def look(self, *, with_text: bool) -> None:
        self._look_with_text = with_text
        self.wake()

    @property
    def reported_at(self) -> float:
        return self._execution.intake.reported_at if self._execution else 0

    @property
    def awaits_reports(self) -> bool:
        execution = self._wanted
        return execution is not None and execution.has_started and not execution.intake.has_caught_up

    def observe(self) -> None:
        """Runs on every change, since the order of the changes tells cause from effect."""
        self._observe()
        self.wake()

    def close(self) -> None:
        self._close_intake()
        for recording in self._recordings.values():
            recording.task.cancel()

    def _close_intake(self) -> None:
        if self._execution:
            self._execution.intake.close()

    async def reconcile(self) -> None:
        self._observe()
        if execution := self._wanted:
            await self._run(execution)
        if self._execution is None or await self._execution.salvage(is_pause=self._is_pause):
            await self._clean_up()
            self._release_slot()
            if self._execution:
                await self._execution.log_tail_kept()
            self.done = self._is_idle()

    @property
    def _wanted(self) -> Execution | None:
        return self._execution if self._execution and self._execution.is_wanted else None

    def _observe(self) -> None:
        if self._execution:
            self._execution.observe()
        self._our_pods |= {pod.uid for pod in self._pods()}
        if self._context.archive.is_open:
            for pod in self._pods():
                self._record(pod)

    def _record(self, pod: PodView) -> None:
        execution = self._execution if self._execution and pod in self._execution.pods else None
        if pod.uid not in self._recordings:
            owner = self._holdings.workloads.get(pod.owner_uid or "") or execution
            container = speaker(pod, has_reported=execution is not None and execution.has_spoken)
            if pod.gone or not (container and owner and (key := LogKey.parse(owner.name))):
                return
            archive = self._context.archive
            self._recordings[pod.uid] = Recording(archive, key._replace(node=pod.rank), pod, container, self.wake)
        is_wanted = execution is not None and execution.is_wanted
        self._recordings[pod.uid].observe(pod, is_wanted=is_wanted, is_over=is_over(pod, self.has_come))

    def _is_needed_for_its_log(self, pod: PodView) -> bool:
        return pod.uid in self._recordings and self._recordings[pod.uid].needs_pod(self.has_come)

    async def _run(self, execution: Execution) -> None:
        if execution.outcome is None and not execution.has_started:
            assert self._launch is not None
            execution.show(await self._launch.advance())
        if execution.outcome is None and execution.has_started:
            await execution.attend()
        if self._look_with_text is not None:
            with_text, self._look_with_text = self._look_with_text, None
            await execution.look(with_text=with_text)
        if execution.outcome:
            await execution.conclude(execution.outcome)

    def _pods(self) -> list[PodView]:
        """The pods of all of the trial's workloads, and those that were once theirs."""
        workloads = self._holdings.workloads
        return [pod for pod in self._holdings.pods.values() if pod.owner_uid in workloads or pod.uid in self._our_pods]

    def _leftovers(self) -> tuple[list[WorkloadView], list[PodView]]:
        """The workloads and pods that are no part of the wanted attempt, and whose logs need them no more."""
        execution, all_workloads = self._wanted, self._holdings.workloads.values()
        wanted: set[str | None] = {each.uid for each in all_workloads if execution and each.name == execution.name}
        needed = {pod.uid for pod in self._pods() if self._is_needed_for_its_log(pod)}
        running = {pod.owner_uid for pod in self._pods() if not (pod.ended or pod.uid in needed)}
        wanted |= {pod.owner_uid for pod in self._pods() if pod.uid in needed} - running
        workloads = [each for each in all_workloads if each.uid not in wanted and not each.deleted]
        pods = [pod for pod in self._pods() if pod.owner_uid not in wanted and not pod.gone]
        return workloads, [pod for pod in pods if not (execution and pod in execution.pods)]

    async def _clean_up(self) -> None:
        workloads, pods = self._leftovers()
        for workload in workloads:
            api = self._context.api
            if self.lost_at and not self._wanted:
                telemetry.DECISION_SECONDS.observe(time.time() - self.lost_at)
                self.lost_at, api = None, self._context.express
            await api.delete(KIND.resource.path(self._context.namespace, workload.name), workload.uid)
            self._holdings.workloads[workload.uid].gone = True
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
        workloads, pods = self._leftovers()
        pods += filter(self._is_needed_for_its_log, self._pods())
        if self._execution is None or self._wanted or workloads or not self._holds_slot:
            return
        # A paused trial's last reports count, so its sidecar is waited for too.
        if all(is_over(pod, self.has_come) or (pod.trainer.exit and not self._is_pause) for pod in pods):
            self._holds_slot = False
            self._execution.channel.tell(events.Gone())

    def _is_idle(self) -> bool:
        workloads, pods = self._leftovers()
        is_recording = any(not recording.task.done() for recording in self._recordings.values())
        return not (self._holds_slot or workloads or is_recording) and all(is_gone(pod, self.has_come) for pod in pods)
