"""Keeps as many workers as there is work for, each as a Job."""

from collections.abc import Callable, Iterator

from sweepjob.api import names
from sweepjob.api.sweep import SweepJob
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Found
from sweepjob.kube.attempts.executor import Workloads
from sweepjob.kube.workers.member import Member


class Staff:
    """`enlist` makes the `Member` for a Job."""

    def __init__(self, workloads: Workloads, job: SweepJob, enlist: Callable[[Attempt], Member]) -> None:
        self._workloads, self._enlist = workloads, enlist
        self._generations: dict[int, int] = {}
        self._members: dict[int, Member] = {}
        self.job = job

    def __iter__(self) -> Iterator[Member]:
        return iter(list(self._members.values()))

    @property
    def count(self) -> int:
        assert self.job.spec.workers is not None
        return self.job.spec.workers.count

    @property
    def ready(self) -> list[Member]:
        return [member for member in self if member.is_ready and not self._is_surplus(member)]

    def inherit(self) -> None:
        """Takes up the workers from before a restart."""
        for number, holdings in list(self._workloads.inventory.by_trial.items()):
            jobs = {each.uid: int(each.name.rpartition("-")[2]) for each in holdings.workloads.values()}
            pod = min(holdings.pods.values(), key=lambda pod: (pod.ended, -pod.created_at), default=None)
            generation = self._generations[number] = max(jobs.values(), default=0)
            member = self._enlist(self._life(number, generation, pod.uid if pod else None))
            member.is_inherited = pod is not None and pod.phase != "Pending"
            if self._workloads.recover(member.life, member, is_live=True) is not Found.NOTHING:
                self._members[number] = member

    def adjust(self, unseated: int, vacancies: int, is_busy: Callable[[Member], bool]) -> None:
        """`unseated` trials could use an idle worker. None is hired for those that busy ones have room for."""
        idle = [member for member in self if not (member.is_leaving or is_busy(member))]
        useful = sorted((each for each in idle if not self._is_surplus(each)), key=lambda each: not each.is_ready)
        for member in set(idle) - set(useful[:unseated]):
            self.dismiss(member)
        vacant = [number for number in range(self.count) if number not in self._members]
        for number in vacant[: max(0, unseated - max(0, vacancies) - len(useful))]:
            self._generations[number] = self._generations.get(number, 0) + 1
            self._hire(number)

    def dismiss(self, member: Member) -> None:
        if member.is_dismissed:
            return
        member.is_dismissed = True
        self._workloads.halt(member.life, is_pause=False)
        if isinstance(member.outcome, events.Interrupted) and member.outcome.keeps_place:
            self._hire(member.number)  # A queue has suspended its Job, and will resume that same one.

    def forget(self, member: Member) -> None:
        if self._members.get(member.number) is member:
            del self._members[member.number]

    def _hire(self, number: int) -> None:
        self._members[number] = member = self._enlist(self._life(number, self._generations[number]))
        self._workloads.start(member.life, member)

    def _life(self, number: int, generation: int, pod_uid: str | None = None) -> Attempt:
        name = names.worker_name(self.job.metadata.name, self.job.metadata.origin, number)
        return Attempt(name, number, generation, parameters={}, place=pod_uid)

    def _is_surplus(self, member: Member) -> bool:
        """After an edit, a worker ends its trials and is given no more."""
        return member.number >= self.count or self._workloads.is_outdated(member.life)
