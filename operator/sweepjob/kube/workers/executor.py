"""The executor that hands attempts to worker pods."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from sweepjob.api.reasons import SweepReason, TrialReason
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import ResumeSource
from sweepjob.engine import events
from sweepjob.engine.crashes import describe_exit
from sweepjob.engine.executor import Attempt, Channel, Executor, Found, Workforce
from sweepjob.engine.seating import Seating
from sweepjob.errors import ManifestError
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.diagnosis import NODE_SILENCE_LIMIT
from sweepjob.kube.attempts.executor import Workloads
from sweepjob.kube.cluster.server import ApiServer
from sweepjob.kube.pod.keeping import Keeping
from sweepjob.kube.pod.template import outputs_path
from sweepjob.kube.pod.worker import WorkerOrders
from sweepjob.kube.reports.workers import WorkerIntake
from sweepjob.kube.workers.member import Member
from sweepjob.kube.workers.staff import Staff
from sweepjob.kube.workers.stay import Stay
from sweepjob.worker.protocol import Reply, Update

_DYING_SECONDS = 3
"""A pod that is deleted by force is gone at once, but the kubelet gives its processes two more seconds."""


class Pool(Executor):
    """Nothing is stored about who runs what. After a restart, the workers tell."""

    def __init__(self, operator: Operator, api: ApiServer, job: SweepJob, replan: Callable[[], None]) -> None:
        self._workloads, self._replan = Workloads(operator, api, job, replan, WorkerIntake), replan
        self._staff, self._seating = Staff(self._workloads, job, self._enlist), Seating()
        self._keeping = Keeping.of(job.spec, may_claim=operator.settings.own_claims)
        self._stays: dict[Attempt, Stay] = {}
        self._hosts: dict[Attempt, Member] = {}
        self._in_doubt: dict[str, Stay] = {}
        """Recovered attempts that no worker has yet said it holds."""
        self._preloading: str | None = None
        self.inventory, self.crew = self._workloads.inventory, self._workloads.crew
        self.archive = self._workloads.archive

    def capacity(self, trials_each: int) -> int:
        """A worker that is yet to come counts as one place, whose trial shows what it is waiting for."""
        self._seating.trials_each, ready = trials_each, self._staff.ready
        return self._seating.capacity(ready) + self._staff.count - len(ready)

    def expect(self, trials: int) -> None:
        busy = set(self._hosts.values())
        vacancies = sum(self._seating.capacity([each]) - each.crowd for each in self._staff.ready if each in busy)
        self._staff.adjust(
            max(0, trials - len(self._hosts)),
            vacancies,
            lambda member: member in busy or bool(member.strays) or member.is_inherited,
        )
        self._seat()

    def workforce(self) -> Workforce:
        return Workforce(len(self._staff.ready), self._preloading, is_preloading=True)

    def start(self, attempt: Attempt, channel: Channel) -> None:
        self.archive.note_start(attempt)
        self._stays[attempt], self._seating.waiting[attempt] = Stay(attempt, channel), channel
        self._seat()

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        if stay := self._stays.get(attempt):
            stay.is_halted = True
            if stay.is_over or not stay.was_ordered:
                self._release(stay)
            elif host := self._hosts.get(attempt):
                host.ring()
                self._dismiss_if_useless(host)

    def look(self, attempt: Attempt, *, with_text: bool) -> None:
        self._stays[attempt].is_looking = True
        if host := self._hosts.get(attempt):
            host.ring()

    def recover(self, attempt: Attempt, channel: Channel, *, is_live: bool) -> Found:
        if not (is_live and self.inventory.by_trial):
            return Found.NOTHING
        self._stays[attempt] = stay = Stay(attempt, channel)
        self._in_doubt[stay.key], stay.was_ordered = stay, True
        return Found.RUNNING

    def open(self, resumed: Sequence[ResumeSource]) -> None:
        self._staff.inherit()
        self._workloads.open(resumed)
        self._settle_doubts()

    def edit(self, job: SweepJob) -> None:
        self._staff.job = job
        vars(self).pop("_orders", None)
        self._workloads.edit(job)

    def note_loss(self, index: int) -> None:
        """Only the time until a Job's deletion is measured."""

    @property
    def awaits_reports(self) -> bool:
        return any(stay.has_started and not (stay.has_caught_up or stay.is_over) for stay in self._stays.values())

    @cached_property
    def _orders(self) -> WorkerOrders:
        return WorkerOrders(self._staff.job.spec, self._keeping)

    def _enlist(self, life: Attempt) -> Member:
        return Member(life.index, life=life, on_change=self._on_change, on_update=self._on_update)

    def _seat(self) -> None:
        if not self._seating.waiting:
            return
        for attempt, member in self._seating.seat(self._staff.ready, self._may_start):
            self._place(self._stays[attempt], member)
            member.ring()
        obstacle = next((member.obstacle for member in self._staff if member.obstacle), events.Unblocked())
        for channel in self._seating.waiting.values():
            channel.tell(obstacle)

    def _may_start(self, attempt: Attempt) -> bool:
        """Not while an earlier attempt of its trial may be running."""
        return attempt.number == 1 or not any(each.is_inherited or each.runs(attempt.trial) for each in self._staff)

    def _place(self, stay: Stay, member: Member) -> None:
        job, self._hosts[stay.attempt] = self._staff.job, member
        stay.channel.tell(events.Unblocked())
        outputs = outputs_path(job.metadata, job.spec, stay.attempt.folder)
        stay.channel.tell(events.Placed(outputs, member.pod_uid, member.number, member.code_version))

    def _stays_in(self, member: Member) -> list[Stay]:
        return [self._stays[attempt] for attempt, host in self._hosts.items() if host is member]

    def _on_update(self, member: Member, update: Update) -> Reply:
        before = member.fits, member.crowd, member.is_ready, member.is_inherited
        for key in update.held.keys() & self._in_doubt.keys():
            if (stay := self._in_doubt[key]).attempt.place in (None, member.pod_uid):
                member.taken[self._in_doubt.pop(key).attempt] = stay.channel
                self._place(stay, member)
        member.update, member.is_inherited, member.fits = update._replace(accounts={}), False, update.fits
        self._preloading = update.preloading or self._preloading
        stays = self._stays_in(member)
        for stay in stays:
            self._follow(stay, member, update)
        ours = {stay.key for stay in stays}
        member.strays = sum(is_running for key, is_running in update.held.items() if key not in ours)
        member.announce()
        self._settle_doubts()
        self._seat()
        if before != (member.fits, member.crowd, member.is_ready, member.is_inherited):
            self._replan()
        return self._reply(member, update)

    def _follow(self, stay: Stay, member: Member, update: Update) -> None:
        if account := update.accounts.get(stay.key):
            stay.take(account, clock_lead=time.time() - update.now)
        elif stay.key not in update.held and (stay.is_halted or stay.has_started or update.is_leaving):
            stay.conclude(events.Interrupted("WorkerEnded", "Its worker no longer has it."))
        if stay.has_exited:
            member.taken.pop(stay.attempt, None)
        if stay.is_over and stay.is_halted:
            self._release(stay)

    def _reply(self, member: Member, update: Update) -> Reply:
        stays, orders = self._stays_in(member), {}
        for stay in (stay for stay in stays if not (stay.key in update.held or stay.is_over)):
            try:
                orders[stay.key], stay.was_ordered = self._orders.order(stay.attempt), True
            except ManifestError as error:
                stay.channel.tell(events.Blocked(SweepReason.INVALID_SPEC, str(error)))
        return Reply(
            receipts={stay.key: stay.receipt for stay in stays},
            orders=orders,
            halts=[stay.key for stay in stays if stay.is_halted],
            looks=[stay.key for stay in stays if stay.is_looking],
            resends=[stay.key for stay in stays if stay.needs_account],
        )

    def _settle_doubts(self) -> None:
        if not self._in_doubt or any(member.is_inherited for member in self._staff):
            return
        while self._in_doubt:
            _, stay = self._in_doubt.popitem()
            if stay.has_started or stay.is_halted:
                self._abandon(stay, events.Interrupted("WorkerEnded", "Its worker has gone."))
            else:
                stay.was_ordered, self._seating.waiting[stay.attempt] = False, stay.channel

    def _on_change(self, member: Member) -> None:
        for stay in self._stays_in(member):
            if stay.was_ordered:
                stay.channel.tell(member.obstacle or events.Unblocked())
            elif not member.is_ready:
                self._seating.waiting[stay.attempt] = self._hosts.pop(stay.attempt).taken.pop(stay.attempt)
        self._dismiss_if_useless(member)
        if member.is_gone:
            self._vacate(member, events.Interrupted("WorkerEnded", "Its worker could not reach the operator."))
            self._staff.forget(member)
        elif member.outcome and not member.is_dismissed:
            may_live_on = isinstance(member.outcome, events.Interrupted) and (member.crowd or member.is_inherited)
            asyncio.get_running_loop().call_later(_DYING_SECONDS if may_live_on else 0, self._mourn, member)
        self._replan()

    def _mourn(self, member: Member) -> None:
        """Nothing of the worker runs any more."""
        if member.is_dismissed or member.number not in self.crew:
            return
        outcome = _for_its_trials(member)
        # One that fails before it has taken a trial would do so for ever, unless trials fail with it.
        if isinstance(outcome, events.Failed) and member.is_new and not member.is_inherited and self._seating.waiting:
            self._abandon(self._stays[next(iter(self._seating.waiting))], outcome)
        self._vacate(member, outcome)
        self._staff.dismiss(member)
        self._replan()

    def _dismiss_if_useless(self, member: Member) -> None:
        """A worker that cannot be reached is deleted once none of its trials is wanted, or after a long wait."""
        if member.silent_since is None or member.number not in self.crew:
            return
        stays, left = self._stays_in(member), member.silent_since + NODE_SILENCE_LIMIT - time.time()
        if (left <= 0 and (stays or member.is_inherited)) or (stays and all(stay.is_halted for stay in stays)):
            self._staff.dismiss(member)
        elif left > 0:
            asyncio.get_running_loop().call_later(left, self._dismiss_if_useless, member)

    def _vacate(self, member: Member, outcome: events.Outcome) -> None:
        for key, stay in list(self._in_doubt.items()):
            if stay.attempt.place and stay.attempt.place == member.pod_uid:
                self._abandon(self._in_doubt.pop(key), outcome)
        for stay in (stays := self._stays_in(member)):
            stay.begin(among=len(stays))  # It may have been ordered and not yet heard of.
            self._abandon(stay, outcome)
        member.is_inherited, member.update = False, None
        self._settle_doubts()

    def _abandon(self, stay: Stay, outcome: events.Outcome) -> None:
        stay.conclude(outcome)
        self._release(stay)

    def _release(self, stay: Stay) -> None:
        del self._stays[stay.attempt]
        self._seating.waiting.pop(stay.attempt, None)
        if host := self._hosts.pop(stay.attempt, None):
            host.taken.pop(stay.attempt, None)
        stay.channel.tell(events.Gone())
        self._replan()


def _for_its_trials(member: Member) -> events.Outcome:
    match member.outcome:
        case events.Interrupted(reason, message):
            return events.Interrupted(reason, message)
        case events.Failed(code, reason, cause) if cause:
            is_shared_fault = member.update is not None and reason != TrialReason.OUT_OF_MEMORY
            return events.Failed(code, TrialReason.WORKER_CRASHED if is_shared_fault else reason, cause)
    code = member.outcome.exit_code if isinstance(member.outcome, events.Failed) else 0
    cause = describe_exit(code, member.log_tail).replace("The trainer", "Its worker", 1)
    return events.Failed(code, TrialReason.WORKER_CRASHED, cause)
