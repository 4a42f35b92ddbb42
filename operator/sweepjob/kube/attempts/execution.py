"""One attempt on the cluster: finds its pods, and tells the engine what becomes of them."""

import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import attempts
from sweepjob.engine.crashes import LOG_SEARCH_BYTES
from sweepjob.engine.records import LOG_TAIL_BYTES
from sweepjob.engine.trial import Trial
from sweepjob.kube import telemetry
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.diagnosis import Kind, Outcome
from sweepjob.kube.cluster.server import PODS, ApiError
from sweepjob.kube.cluster.views import SHORTEST_DEADLINE, JobView, PodView
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.context import Context
from sweepjob.kube.reports import logs
from sweepjob.kube.reports.intake import Intake

_LAST_REPORTS_LIMIT = 30
_DELETION_MARGIN = 15
_CLOCK_SKEW = 5


def is_gone(pod: PodView, has_come: Callable[[float], bool]) -> bool:
    """A deleted pod on an unreachable node never goes, and must not be waited for."""
    return pod.gone or (pod.deletion_due is not None and has_come(pod.deletion_due + _DELETION_MARGIN))


def is_over(pod: PodView, has_come: Callable[[float], bool]) -> bool:
    return pod.ended or is_gone(pod, has_come)


class Execution:
    def __init__(self, context: Context, trial: Trial, worker: Worker) -> None:
        self._context, self._trial = context, trial
        self._has_come = worker.has_come
        self._workload = context.workloads.by_trial[trial.index]
        self._members = {0: trial.attempt.pod_uid} if trial.attempt.pod_uid else {}
        self._is_recovered = bool(self._members)
        self._recorded_start = trial.running_since if self._is_recovered else None
        self._ending_since = 0.0
        self._is_salvaged = False
        self.attempt = trial.attempt
        self.job_name = names.job_name(trial.name, trial.attempt.number)
        self.intake = Intake(context, trial, worker.wake)
        self.outcome: Outcome | None = None

    @property
    def is_wanted(self) -> bool:
        trial = self._trial
        return trial.attempt is self.attempt and self.attempt.launched and trial.index in self._context.sweep.live

    @property
    def job(self) -> JobView | None:
        return next((job for job in self._workload.jobs.values() if job.name == self.job_name), None)

    @property
    def pods(self) -> list[PodView]:
        return [pod for _, uid in sorted(self._members.items()) if (pod := self._workload.pods.get(uid))]

    @property
    def reporter(self) -> PodView | None:
        return self._workload.pods.get(self.attempt.pod_uid or "")

    def observe(self) -> None:
        """Runs on every change to the Job or a pod, since the order of the changes tells cause from effect."""
        self._adopt_pods()
        sweep, pods, now = self._context.sweep, self.pods, time.time()
        starts = [pod.trainer.started_at for pod in pods if pod.trainer.started_at is not None]
        if self.is_wanted and len(starts) == sweep.spec.trial.nodes:
            attempts.started(sweep, self._trial, _moment(max(starts)))
        if self.is_wanted:
            self.settle(diagnosis.imposed_outcome(pods) or self.outcome or self._first_sign(now))
        if reporter := self.reporter:
            self.intake.observe(reporter)
        # Otherwise a pod that only claims to have exited could never be stopped.
        is_unconfirmed = self.is_wanted and self.attempt.exited and self.outcome is None
        if is_unconfirmed and self._has_come((self.intake.final_at or 0) + _LAST_REPORTS_LIMIT):
            attempts.still_running(sweep, self._trial, now)
        for pod in pods:
            if pod.node_silent_since is not None:
                self._has_come(pod.node_silent_since + diagnosis.NODE_SILENCE_LIMIT + 1)

    def settle(self, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        sweep, trial = self._context.sweep, self._trial
        if self.outcome is None:
            self._ending_since = time.time()
            attempts.exited(sweep, trial, _moment(outcome.at))
        self.outcome = outcome
        # The next trial need not wait for this one's pod to wind down. After a failure, there may be no next trial.
        if outcome.kind is Kind.COMPLETED and trial.curve.count:
            attempts.release(sweep, trial)

    async def conclude(self, outcome: Outcome) -> None:
        """Hands the outcome over, once the pods have ended and their last reports and log are in."""
        if await self._wind_down():
            await self.keep_log_tail(outcome.culprit)
            if self.is_wanted:
                self._hand_over(self.outcome or outcome)

    async def salvage(self) -> bool:
        """Gets a halted trial's reports out of its pod, if they may not have come. True once it may be deleted."""
        pod = self.reporter
        is_at_risk = self._trial.phase.finished and self.intake.may_be_behind and pod and pod.trainer.started_at
        if self._is_salvaged or not (is_at_risk or (self._ending_since and self.outcome is None)):
            return True
        self._ending_since = self._ending_since or time.time()
        self.attempt.exited = True
        self._is_salvaged = await self._wind_down()
        return self._is_salvaged

    async def _wind_down(self) -> bool:
        """Ends what is left of the pods, and gathers the last reports. False while there is more to wait for."""
        for pod in self.pods:
            await self._end(pod)
        is_out_of_reach = all(pod.node_silent_since is not None for pod in self.pods)
        is_late = is_out_of_reach or self._has_come(self._ending_since + _LAST_REPORTS_LIMIT)
        # A deleted pod has its whole grace period, as it may be writing a checkpoint.
        if any(not is_over(pod, self._has_come) and (pod.deleted or not is_late) for pod in self.pods):
            return False
        if self.intake.is_reading_log and not is_late:
            return False
        if reporter := self.reporter:
            await self.intake.drain(reporter, may_retry=not is_late)
        return True

    async def keep_log_tail(self, source: tuple[str, str] | None = None) -> None:
        pod = self.reporter
        if source is None and pod and not pod.gone and (pod.trainer.started_at is not None or self.attempt.reports):
            source = pod.name, pod.trainer_name
        length = LOG_SEARCH_BYTES if self.outcome and self.outcome.kind is Kind.FAILED else LOG_TAIL_BYTES
        if source and (tail := await logs.read_tail(self._context.api, self._context.namespace, *source, length)):
            self._trial.log_tail = tail
            self._context.sweep.changed(self._trial)

    def _adopt_pods(self) -> None:
        """The first pod of each rank is the attempt's for good. One that only has the same labels never is."""
        if not self.is_wanted or self.outcome or (job := self.job) is None:
            return
        for pod in sorted(self._workload.pods.values(), key=lambda pod: (pod.deleted, pod.created_at)):
            # A deleted pod is normally left from before a suspension. After our own restart, it may tell the outcome.
            if pod.owner_uid == job.uid and (self._is_recovered or not pod.deleted):
                self._members.setdefault(pod.rank, pod.uid)
        self.attempt.pod_uid = self._members.get(0)

    def _first_sign(self, now: float) -> Outcome | None:
        if self.attempt.pod_uid and self.reporter is None:
            return diagnosis.interruption("PodDeleted", "The trial's pod was deleted.")
        job, nodes = self.job, self._context.sweep.spec.trial.nodes
        outcome = diagnosis.observed_outcome(self.pods, nodes, job.deleted if job else bool(self._members), now)
        if outcome is None and self._lost_a_pod_unseen(nodes):
            return diagnosis.interruption("PodDeleted", "One of the trial's pods was deleted.")
        return outcome

    def _lost_a_pod_unseen(self, nodes: int) -> bool:
        """While the operator was away. The Job's controller may have missed that too, or made a pod in its place."""
        if (start := self._recorded_start) is not None:
            return sum(not _is_replacement(pod, start) for pod in self.pods) < nodes
        return self._is_recovered and self.job is not None and self.job.finished and len(self.pods) < nodes

    async def _end(self, pod: PodView) -> None:
        """Has the kubelet stop containers that outlive the trainer. Unlike a deletion, this keeps their logs."""
        if pod.ended or pod.deleted or pod.told_to_end or not self._has_come(self._ending_since + self._patience(pod)):
            return
        patch = {"metadata": {"uid": pod.uid}, "spec": {"activeDeadlineSeconds": SHORTEST_DEADLINE}}
        try:
            if patched := await self._context.api.patch(PODS.path(self._context.namespace, pod.name), patch):
                self._context.workloads.apply(PODS, patched)
        except ApiError as error:
            # The pod then goes with its Job, when the wait for it is over.
            if not error.refused:
                raise

    def _patience(self, pod: PodView) -> float:
        """How long a pod is given to end by itself."""
        if pod.trainer.exit is None:
            return 0
        if pod.sidecar.exit or self.intake.has_final:
            others = (container for name, container in pod.containers.items() if name != names.SIDECAR_CONTAINER)
            return 0 if any(container.exit is None for container in others) else 10
        # A sidecar that came up after the trainer's end cannot know of it. One that is not up must not be hurried.
        return 1 if self.intake.heard_at else 10 if pod.sidecar.running else 20

    def _hand_over(self, outcome: Outcome) -> None:
        context, trial, now = self._context, self._trial, time.time()
        sweep, (reason, message) = context.sweep, outcome.cause
        if outcome.kind is Kind.COMPLETED:
            attempts.completed(sweep, trial, now)
        elif outcome.kind is Kind.FAILED:
            attempts.failed(sweep, trial, now, outcome.exit_code, reason, message)
        else:
            # A queue that has suspended the Job resumes that same Job. A new one would lose its place.
            job = self.job
            keeps_job = job is not None and job.was_suspended and not (job.finished or job.deleted)
            if keeps_job and trial.index in sweep.slots and all(pod.deleted for pod in self.pods):
                attempts.restart(sweep, trial, now, reason, message)
            else:
                attempts.interrupted(sweep, trial, now, reason, message)
            telemetry.INTERRUPTIONS.labels(context.namespace).inc()
        if trial.phase is TrialPhase.PENDING:
            context.events.record(sweep.metadata, "TrialRestarted", f"{trial.name}: {trial.message}", warning=True)


def _is_replacement(pod: PodView, trial_start: float) -> bool:
    margin = 0 if pod.trainer.started_at is None else _CLOCK_SKEW
    return pod.rank > 0 and pod.created_at > trial_start + margin


def _moment(whole_seconds: float | None) -> float:
    """The best guess at a time that the kubelet has rounded down."""
    return time.time() if whole_seconds is None else min(time.time(), whole_seconds + 0.5)
