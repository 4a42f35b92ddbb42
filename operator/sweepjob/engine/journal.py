"""What the engine asks of whatever stores its records."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.engine import attempts
from sweepjob.engine.records import to_record
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import AttemptState, Trial


class Urgency(Enum):
    PROGRESS = auto()
    """The curve has grown. An executor that outlives the engine can tell that again."""
    NEWS = auto()
    """A user would want to see it soon."""
    AT_ONCE = auto()
    """An action waits for it, or no more is to come."""


class Draft(NamedTuple):
    record: SweepTrial
    is_news: bool
    """Its phase or reason differs from the stored one."""
    is_new_attempt: bool
    confirm: Callable[[], None]
    """To be called once the record is stored."""


class Entry:
    """A trial's record, as a journal sees it. A trainer is started or halted only once the record says so."""

    __slots__ = ("_milestone", "_news", "_on_change", "_stored_version", "_sweep", "_trial", "exists", "version")

    def __init__(self, sweep: Sweep, trial: Trial, on_change: Callable[[Trial], None], *, exists: bool) -> None:
        self._sweep, self._trial, self._on_change = sweep, trial, on_change
        self.exists = exists
        self.version = self._stored_version = 0
        self._milestone: tuple[AttemptState, TrialPhase | None] | None = self._present_milestone
        self._news = trial.phase, trial.reason

    @property
    def index(self) -> int:
        return self._trial.index

    @property
    def reason(self) -> str | None:
        return self._trial.reason

    @property
    def is_live(self) -> bool:
        return self.index in self._sweep.live

    @property
    def is_finished(self) -> bool:
        return self._trial.phase.finished

    @property
    def allows_action(self) -> bool:
        return self.exists and self._milestone == self._present_milestone

    @property
    def urgency(self) -> Urgency | None:
        """None if the stored record is up to date."""
        trial = self._trial
        if self.allows_action and self.version == self._stored_version:
            return None
        if not (self.allows_action and self.is_live):
            return Urgency.AT_ONCE
        is_news = trial.attempt.is_hurried or self._news != (trial.phase, trial.reason)
        return Urgency.NEWS if is_news else Urgency.PROGRESS

    def draft(self) -> Draft:
        trial, attempt = self._trial, self._trial.attempt
        version, reports = self.version, attempt.reports
        milestone, news = self._present_milestone, (trial.phase, trial.reason)

        def confirm() -> None:
            self._stored_version, self._milestone, self._news = version, milestone, news
            attempt.stored_reports, attempt.is_hurried = reports, False
            self.created()

        is_new_attempt = self._milestone is not None and self._milestone[0] is not attempt
        return Draft(to_record(trial, self._sweep.metadata), news != self._news, is_new_attempt, confirm)

    def created(self) -> None:
        """The record exists. That is enough to start a new trial, even if its status is stored apart."""
        self.exists = True
        self._on_change(self._trial)

    def refuse(self, reason: str, message: str) -> None:
        """Shows why the record cannot be created."""
        attempts.obstruct(self._sweep, self._trial, reason, message)
        self._on_change(self._trial)

    def lose(self) -> None:
        """The record was deleted, and has to be stored again."""
        self.exists, self._milestone = False, None

    @property
    def _present_milestone(self) -> tuple[AttemptState, TrialPhase | None]:
        return self._trial.attempt, None if self.is_live else self._trial.phase


class Journal(Protocol):
    most_uncreated: int
    """How many new trials may wait for their record. With 1, a crash can leave no gap in the indices."""

    def note(self, entry: Entry) -> None:
        """The entry has changed. The journal stores a draft of it, as soon as its urgency asks. This may not wait."""
