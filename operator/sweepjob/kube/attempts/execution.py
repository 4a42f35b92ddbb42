"""One attempt on the cluster: finds its pods, and tells the engine what becomes of them."""

import asyncio
import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.engine import events
from sweepjob.engine.crashes import LOG_SEARCH_BYTES
from sweepjob.engine.executor import Attempt, Channel
from sweepjob.engine.records import LOG_TAIL_BYTES
from sweepjob.kube import telemetry
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.context import Context
from sweepjob.kube.attempts.diagnosis import Fate, Outcome
from sweepjob.kube.cluster.server import PODS, ApiError
from sweepjob.kube.cluster.views import SAVING_SECONDS, SHORTEST_DEADLINE, Cause, PodView, WorkloadView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.pod.template import outputs_path
from sweepjob.kube.reports import logs

_ACKNOWLEDGE_SECONDS = 1
_LAST_REPORTS_LIMIT = 30
_EXIT_SECONDS = 5
_DELETION_MARGIN = 15
_CLOCK_SKEW = 5


def is_gone(pod: PodView, has_come: Callable[[float], bool]) -> bool:
    """A deleted pod on an unreachable node never goes, and must not be waited for."""
    if pod.gone or pod.deletion_due is None or pod.deleted_at is None:
        return pod.gone
    # Nor does it save any files.
    is_saving_in_vain = pod.node_silent_since is not None and pod.deletion_due > pod.deleted_at + SAVING_SECONDS
    return has_come(pod.deletion_due - SAVING_SECONDS * is_saving_in_vain + _DELETION_MARGIN)


def is_over(pod: PodView, has_come: Callable[[float], bool]) -> bool:
    return pod.ended or is_gone(pod, has_come)


class Execution:
    def __init__(self, context: Context, attempt: Attempt, channel: Channel, worker: Worker) -> None:
        self._context, self._has_come = context, worker.has_come
        self._holdings = context.inventory.by_trial[attempt.index]
        self._nodes = context.job.spec.trial.nodes
        self._members = {0: attempt.place} if attempt.place else {}
        self._ending_since = 0.0
        self._has_begun = attempt.running_since is not None
        self._is_salvaged = self._is_concluded = False
        self._log_tail: asyncio.Task[None] | None = None
        self.attempt, self.channel = attempt, channel
        self.name = names.job_name(attempt.trial, attempt.number)
        self.is_wanted = True
        self.outcome: Outcome | None = None

        def wake() -> None:
            worker.wake()
            context.replan()

        self.intake = context.intake(context.api, context.job, attempt, channel, context.intakes, wake)
        self._tell_place()

    @property
    def has_started(self) -> bool:
        return self._has_begun or self.channel.reports_taken > 0

    @property
    def has_spoken(self) -> bool:
        """Its trainer's container runs, whether or not the kubelet knows. A worker's agent is in that container."""
        return self.has_started or bool(self._context.job.spec.workers and self.intake.heard_at)

    @property
    def workload(self) -> WorkloadView | None:
        return next((each for each in self._holdings.workloads.values() if each.name == self.name), None)

    @property
    def pods(self) -> list[PodView]:
        return [pod for _, uid in sorted(self._members.items()) if (pod := self._holdings.pods.get(uid))]

    @property
    def _reporter(self) -> PodView | None:
        return self._holdings.pods.get(self._members.get(0, ""))

    def observe(self) -> None:
        self._adopt_pods()
        pods, now = self.pods, time.time()
        starts = [pod.trainer.started_at for pod in pods if pod.trainer.started_at is not None]
        if self.is_wanted and len(starts) == self._nodes and not self._has_begun:
            self._has_begun = True
            self.channel.tell(events.Started(_moment(max(starts))))
        if self.is_wanted:
            self.settle(diagnosis.imposed_outcome(pods) or self.outcome or self._first_sign(now))
        if reporter := self._reporter:
            self.intake.observe(reporter)
        # Otherwise a pod that only claims to have exited could never be stopped.
        is_unconfirmed = self.is_wanted and self.intake.has_exited and self.outcome is None
        copying = SAVING_SECONDS if reporter and reporter.sidecar.exit else 0
        if is_unconfirmed and self._has_come(self._late_from((self.intake.final_at or 0) + copying)):
            self.intake.has_exited = False
            self.channel.tell(events.Revived())
        for pod in pods:
            if pod.node_silent_since is not None:
                self._has_come(pod.node_silent_since + diagnosis.NODE_SILENCE_LIMIT + 1)

    def show(self, obstacle: Cause | None) -> None:
        self.channel.tell(events.Blocked(*obstacle) if obstacle else events.Unblocked())

    async def attend(self) -> None:
        """Sees to it that a running trainer's reports get through."""
        if (pod := self._reporter) is None:
            return
        self.show(self.intake.blockage(pod, is_silent=self._has_come(self.intake.blocked_from(pod))))
        if self.intake.is_annotation_full:
            self._has_come(time.time() + _ACKNOWLEDGE_SECONDS)
            if patched := await self.intake.acknowledge(pod):
                self._context.inventory.apply(PODS, patched)

    async def look(self, *, with_text: bool) -> None:
        """Looks at every pod, as some frameworks print from the last rank alone."""
        sources = [(self._context.api, self._context.namespace, pod.name, pod.trainer_name) for pod in self.pods]
        printed_at = max(await asyncio.gather(*(logs.printed_at(*each) for each in sources)), default=time.time())
        tail = await logs.read_tail(*sources[0], LOG_SEARCH_BYTES) if with_text and sources else None
        self.channel.tell(events.Looked(printed_at, tail or ""))

    def settle(self, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        self.outcome, self._ending_since = outcome, self._ending_since or time.time()
        self.intake.has_exited = True
        self.channel.tell(events.Exited(_moment(outcome.at), seems_complete=outcome.fate is Fate.COMPLETED))

    async def conclude(self, outcome: Outcome) -> None:
        """Tells the outcome, once the pods have ended and their last reports and log are in."""
        if self._is_concluded or not await self._wind_down():
            return
        await self._keep_log_tail(outcome.culprit)
        self._is_concluded = True
        if self.is_wanted:
            self.channel.tell(self._as_event(self.outcome or outcome))

    def halt(self) -> None:
        self.is_wanted = False
        if self.outcome is None:
            # The log goes with the pod. It is fetched alongside, so that it does not delay the deletion.
            self._log_tail = asyncio.create_task(self._keep_log_tail())

    async def log_tail_kept(self) -> None:
        if self._log_tail:
            await self._log_tail

    async def salvage(self, *, is_pause: bool) -> bool:
        """Gets a halted trial's reports out of its pod, if they may not have come. True once it may be deleted."""
        pod = self._reporter
        is_at_risk = not is_pause and self.intake.may_be_behind and pod and pod.trainer.started_at
        if self.is_wanted or self._is_salvaged or not (is_at_risk or (self._ending_since and self.outcome is None)):
            return True
        self._ending_since = self._ending_since or time.time()
        self.intake.has_exited = True
        self._is_salvaged = await self._wind_down()
        return self._is_salvaged

    async def _wind_down(self) -> bool:
        """Ends what is left of the pods, and gathers the last reports. False while there is more to wait for."""
        for pod in self.pods:
            await self._end(pod)
        is_out_of_reach = all(pod.node_silent_since is not None for pod in self.pods)
        is_late = is_out_of_reach or self._has_come(self._late_from(self._ending_since))
        # A deleted pod has its whole grace period, as it may be writing a checkpoint.
        if any(not is_over(pod, self._has_come) and (pod.deleted or not is_late) for pod in self.pods):
            return False
        if self.intake.is_reading_log and not is_late:
            return False
        if reporter := self._reporter:
            await self.intake.drain(reporter, may_retry=not is_late)
        return True

    async def _keep_log_tail(self, source: tuple[str, str] | None = None) -> None:
        pod = self._reporter
        if source is None and pod and not pod.gone and (pod.trainer.started_at is not None or self.has_started):
            source = pod.name, pod.trainer_name
        length = LOG_SEARCH_BYTES if self.outcome and self.outcome.fate is Fate.FAILED else LOG_TAIL_BYTES
        if source:
            tail = await logs.read_tail(self._context.api, self._context.namespace, *source, length)
            self.channel.tell(events.Noted(log_tail=tail))

    def _adopt_pods(self) -> None:
        """The first pod of each rank is the attempt's for good. One that only has the same labels never is."""
        if not self.is_wanted or self.outcome or (workload := self.workload) is None:
            return
        for pod in sorted(self._holdings.pods.values(), key=lambda pod: (pod.deleted, pod.created_at)):
            # A deleted pod is normally left from before a suspension. After our own restart, it may tell the outcome.
            if pod.owner_uid == workload.uid and (self.attempt.place or not pod.deleted):
                self._members.setdefault(pod.rank, pod.uid)
        self._tell_place()

    def _tell_place(self) -> None:
        job, version = self._context.job, self.workload.code_version if self.workload else None
        outputs = outputs_path(job.metadata, job.spec, self.attempt.folder)
        self.channel.tell(events.Placed(outputs, self._members.get(0), code_version=version))

    def _first_sign(self, now: float) -> Outcome | None:
        if 0 in self._members and self._reporter is None:
            return diagnosis.interruption("PodDeleted", "The trial's pod was deleted.")
        is_deleted = workload.deleted if (workload := self.workload) else bool(self._members)
        outcome = diagnosis.observed_outcome(self.pods, self._nodes, is_deleted, now)
        if outcome is None and self.attempt.place and self._lost_a_pod_unseen():
            return diagnosis.interruption("PodDeleted", "One of the trial's pods was deleted.")
        return outcome

    def _lost_a_pod_unseen(self) -> bool:
        """While the operator was away. The workload's controller may have missed that too, or replaced the pod."""
        if (start := self.attempt.running_since) is not None:
            return sum(not _is_replacement(pod, start) for pod in self.pods) < self._nodes
        return self.workload is not None and self.workload.finished and len(self.pods) < self._nodes

    async def _end(self, pod: PodView) -> None:
        """Has the kubelet stop containers that outlive the trainer. Unlike a deletion, this keeps their logs."""
        if pod.ended or pod.deleted or pod.told_to_end or not self._has_come(self._ending_since + self._patience(pod)):
            return
        patch = {"metadata": {"uid": pod.uid}, "spec": {"activeDeadlineSeconds": SHORTEST_DEADLINE}}
        try:
            if patched := await self._context.api.patch(PODS.path(self._context.namespace, pod.name), patch):
                self._context.inventory.apply(PODS, patched)
        except ApiError as error:
            # The pod then goes with its workload, when the wait for it is over.
            if not error.refused:
                raise

    def _late_from(self, moment: float) -> float:
        return max(moment, self.intake.saves_until) + _LAST_REPORTS_LIMIT

    def _patience(self, pod: PodView) -> float:
        """How long a pod is given to end by itself."""
        is_saving = pod is self._reporter and (pod.sidecar.running or pod.trainer.running)
        if is_saving and self.intake.saves_until > self._ending_since:
            return self.intake.saves_until - self._ending_since + _EXIT_SECONDS
        if pod.trainer.exit is None:
            return 0
        if pod.sidecar.exit or self.intake.has_final:
            others = (container for name, container in pod.containers.items() if name != names.SIDECAR_CONTAINER)
            return 0 if any(container.exit is None for container in others) else 10
        # A sidecar that came up after the trainer's end cannot know of it. One that is not up must not be hurried.
        return 1 if self.intake.heard_at else 10 if pod.sidecar.running else 20

    def _as_event(self, outcome: Outcome) -> events.Outcome:
        if outcome.fate is Fate.COMPLETED:
            return events.Completed()
        if outcome.fate is Fate.FAILED:
            return events.Failed(outcome.exit_code, *outcome.cause)
        telemetry.INTERRUPTIONS.labels(self._context.namespace).inc()
        # A queue that has suspended the workload resumes that same one. A new one would lose its place.
        workload = self.workload
        is_queued = workload is not None and workload.was_suspended and not (workload.finished or workload.deleted)
        return events.Interrupted(*outcome.cause, keeps_place=is_queued and all(pod.deleted for pod in self.pods))


def _is_replacement(pod: PodView, trial_start: float) -> bool:
    margin = 0 if pod.trainer.started_at is None else _CLOCK_SKEW
    return pod.rank > 0 and pod.created_at > trial_start + margin


def _moment(whole_seconds: float | None) -> float:
    """The best guess at a time that the kubelet has rounded down."""
    return time.time() if whole_seconds is None else min(time.time(), whole_seconds + 0.5)
