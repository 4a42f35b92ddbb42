"""Answers one sweep's couriers and its vault."""

import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.api.outputs import OutputsStatus
from sweepjob.api.reasons import TrialReason
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.engine import events
from sweepjob.engine.driver import Custody, Driver
from sweepjob.files.protocol import Ask, Chores, Holdings, Permit
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.inventory import Inventory
from sweepjob.kube.pod.keeping import Keeping, Place
from sweepjob.kube.reports.intake import Intake
from sweepjob.kube.storage.retention import Retention
from sweepjob.kube.storage.vault import Vault

_LAST_REPORTS_SECONDS = 3
_FAREWELL_SECONDS = 30
_LONGEST_MESSAGE = 1000
_WAIT, _SKIP = Permit("wait"), Permit("skip")


class Desk:
    def __init__(self, operator: Operator, job: SweepJob, inventory: Inventory, replan: Callable[[], None]) -> None:
        self._operator, self._inventory, self._replan = operator, inventory, replan
        self._sweep, self._spec = job.metadata, job.spec
        self._keeping = Keeping.of(job.spec, may_claim=operator.settings.own_claims)
        self._holdings: Holdings | None = None
        self._earlier = job.status.outputs or OutputsStatus()
        self._troubles: dict[int, str] = {}
        self._unsaved: dict[int, float] = {}
        """The trials that have files to send, and when each asked to."""
        self._closing_since: float | None = None
        self._has_left = False
        self.vault = Vault(operator, job, self._keeping, replan)

    def open(self, driver: Driver) -> None:
        self._driver = driver
        self._retention = Retention(self._spec.objective, self._keeping.keep, driver.standing)
        # An import brings its files once there is a vault.
        custodies = filter(None, map(driver.custody, range(self.vault.job.status.trials.total)))
        if self._keeping.is_sent and any(each.has_files for each in custodies):
            self.vault.want()
        self._operator.desks[self._sweep.uid or ""] = self

    def close(self) -> None:
        if self._operator.desks.get(self._sweep.uid or "") is self:
            del self._operator.desks[self._sweep.uid or ""]

    def permit(self, pod: str, ask: Ask) -> Permit | None:
        """None if the pod is none of this sweep's."""
        index = self._index(ask.trial)
        if index is None or not any(pod in each.pods for each in self._inventory.by_trial.values()):
            return None
        custody = self._driver.custody(index)
        if custody is None or (custody.folder, custody.attempt) != (ask.trial, ask.attempt):
            return _SKIP
        if custody.place != pod and not (ask.purpose == "restore" and self._is_peer(pod, index)):
            return _SKIP if custody.place or self._is_finished(index) else _WAIT
        permit = self._answer(ask, index, custody, intake := self._operator.intakes.get(pod))
        if intake and not self._spec.workers and ask.purpose in ("save", "saved", "trouble"):
            intake.note_saving(is_done=permit is _SKIP)
        return permit

    def chores(self, pod: str, holdings: Holdings) -> Chores | None:
        """None if the pod is not this sweep's vault."""
        if not self.vault.hears(pod, holdings.trouble):
            return None
        # An earlier sweep of the same name may have left folders too.
        ours = {folder: index for folder in holdings.trials if (index := self._index(folder)) is not None}
        current = {folder: index for folder, index in ours.items() if folder == self._folder(index)}
        self._retention.held = set(current.values())
        surplus = set(self._retention.surplus)
        drop = [folder for folder, index in current.items() if index in surplus]
        drop += [folder for folder in ours.keys() - current.keys() if self._is_finished(ours[folder])]
        has_left = self._closing_since is not None and not drop
        if (holdings, has_left) != (self._holdings, self._has_left):
            self._holdings, self._has_left = holdings, has_left
            self._replan()
        return Chores(drop, has_left or self.vault.gives_way)

    def complete(self, status: SweepStatus) -> SweepStatus | None:
        """The status with its `outputs`. None while a sweep that has ended is still clearing files away."""
        counts = status.trials
        is_pruning_due = self._keeping.keep is not None and counts.succeeded + counts.stopped + counts.failed
        if self._keeping.place is Place.USERS_CLAIM and is_pruning_due:
            self.vault.want()
        self.vault.give_way(status.reason == TrialReason.QUOTA_EXCEEDED and not counts.running)
        self._closing_since = (self._closing_since or time.time()) if status.phase.finished else None
        is_clearing = self.vault.is_wanted and not (self._has_left or self.vault.refusal)
        if is_clearing and self._closing_since and time.time() < self._closing_since + _FAREWELL_SECONDS:
            return None
        outputs = self.vault.disk.model_copy(update={**self._contents(), "message": self._message(status)})
        return status.model_copy(update={"outputs": outputs if outputs.to_dict() else None})

    def _answer(self, ask: Ask, index: int, custody: Custody, intake: Intake | None) -> Permit:
        match ask.purpose:
            case "restore" if not custody.is_first and self.vault.is_wanted:
                if url := self.vault.url:
                    return Permit("go", url)
                return _SKIP if self.vault.is_hopeless and not custody.has_files else _WAIT
            case "notice":
                self.vault.want()
            case "checkpoint":
                return self._admit(ask, index)
            case "save":
                return self._permit_save(ask, index, intake)
            case "saved":
                self._unsaved.pop(index, None)
                self._troubles.pop(index, None)
                self._note_folder(index, ask.trial, is_saved=True)
            case "trouble":
                self._note_trouble(index, ask.message[:_LONGEST_MESSAGE])
        return _SKIP

    def _permit_save(self, ask: Ask, index: int, intake: Intake | None) -> Permit:
        standing, asked_at = self._driver.standing(index), self._unsaved.setdefault(index, time.time())
        assert standing is not None
        may_resume = self._keeping.resumes and not standing.phase.finished
        if not (may_resume or self._retention.wants(standing)):
            # A worker asks only once its reports have been taken.
            if self._spec.workers or (intake and intake.has_all_reports):
                del self._unsaved[index]
                return _SKIP
            if time.time() < asked_at + _LAST_REPORTS_SECONDS:
                return _WAIT
        permit = self._admit(ask, index)
        if permit is _SKIP:
            self._note_trouble(index, f"The files of {ask.trial} were not saved. {self.vault.hindrance}")
        elif permit.vault:
            displaced = map(self._folder, self._retention.displaced_by(standing))
            return permit._replace(displaces=list(filter(None, displaced)))
        return permit

    def _admit(self, ask: Ask, index: int) -> Permit:
        self.vault.want()
        if url := self.vault.url:
            self._note_folder(index, ask.trial)
            return Permit("go", url)
        return _SKIP if self.vault.is_hopeless else _WAIT

    def _note_folder(self, index: int, folder: str, *, is_saved: bool = False) -> None:
        self._driver.note(index, events.Noted(outputs=f"{self._sweep.name}/{folder}", is_saved=is_saved))

    def _note_trouble(self, index: int, message: str) -> None:
        self._unsaved.pop(index, None)
        self._troubles[index] = message
        self._driver.note(index, events.Noted([message]))
        self._replan()

    def _contents(self) -> dict[str, object]:
        if self._holdings is None:
            return self._earlier.model_dump(include={"used_bytes", "trials"}) if self.vault.is_wanted else {}
        held = None if self._keeping.keep is None else sorted(self._retention.held)
        return {"used_bytes": self._holdings.used_bytes, "trials": held}

    def _message(self, status: SweepStatus) -> str | None:
        """What concerns the best trial comes first."""
        best = names.trial_index(status.best_trial.name) if status.best_trial else -1
        custody, held = self._driver.custody(best), self._retention.held
        if custody and status.phase.finished and self._keeping.is_sent and best not in self._troubles:
            if custody.is_saving:
                return f"The last files of the best trial, {self._name(best)}, were not saved. Any kept are older."
            if best in self._unsaved or (held and best not in held):
                return f"The files of the best trial, {self._name(best)}, were not saved."
        return self._troubles.get(best) or self.vault.hindrance or next(reversed(self._troubles.values()), None)

    def _is_peer(self, pod: str, index: int) -> bool:
        """The pods of a trial on several nodes all get its checkpoint."""
        holdings = self._inventory.by_trial.get(index)
        if self._spec.trial.nodes == 1 or holdings is None or pod not in holdings.pods:
            return False
        return holdings.pods[pod].owner_uid in holdings.workloads

    def _is_finished(self, index: int) -> bool:
        standing = self._driver.standing(index)
        return standing is not None and standing.phase.finished

    def _name(self, index: int) -> str:
        return names.trial_name(self._sweep.name, self._sweep.origin, index)

    def _folder(self, index: int) -> str | None:
        custody = self._driver.custody(index)
        return custody.folder if custody else None

    def _index(self, folder: str) -> int | None:
        return names.folder_index(self._sweep.name, self._sweep.origin, folder)
