"""What the engine asks of whatever runs trainers: Jobs, local processes or generators."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from sweepjob.api.base import Parameters
from sweepjob.api.names import folder_name
from sweepjob.api.trial import ResumeSource
from sweepjob.engine.events import Event


@dataclass(frozen=True, slots=True, eq=False)
class Attempt:
    """One run of a trial's trainer. An executor gets the same object in every call about it."""

    trial: str
    index: int
    number: int
    """Counts the trial's attempts from 1."""
    parameters: Parameters
    resume_from: ResumeSource | None = None
    checkpoint: int = 0
    """How many values of the primary metric lie behind a trainer that resumes."""
    discarded_attempts: int = 0
    """The attempts up to this number came before the trial was retried. Their files are not this one's."""
    room: int | None = None
    """The most trials, this one included, that may be in its worker."""
    place: str | None = None
    bookmark: str | None = None
    running_since: float | None = None
    """These three give back what the executor told before a restart."""

    @property
    def folder(self) -> str:
        return folder_name(self.trial, self.discarded_attempts)


class Channel(Protocol):
    """An attempt's way back to the engine. Once a later attempt has replaced it, only `Gone` still counts."""

    def tell(self, event: Event) -> None:
        """Only from the thread that steps the driver."""

    @property
    def wants_reports(self) -> bool:
        """False once the trial's curve is final, after which reports are ignored."""

    @property
    def reports_taken(self) -> int:
        """How many of the attempt's reports the engine has."""

    @property
    def reports_stored(self) -> int:
        """How many would survive a restart. An executor that can should keep the others, to tell them again."""

    def hurry(self) -> None:
        """Asks for the reports to be stored soon, as there is little room left to keep them."""


class Found(Enum):
    NOTHING = auto()
    REMAINS = auto()
    """Something of an earlier attempt holds a slot. The engine will `halt` this one to be rid of it."""
    RUNNING = auto()
    """The executor takes it up as if it had just started it, and tells what has become of it meanwhile."""


class Workforce(NamedTuple):
    """What an executor with workers says of them, for the sweep's status."""

    ready: int
    preloading: str | None
    is_preloading: bool


class Executor:
    """No method may wait. What comes of one is told through the attempt's channel, at once or later.

    This base runs nothing, which is enough to work on a sweep at rest.
    """

    def start(self, attempt: Attempt, channel: Channel) -> None:
        """Runs the trainer, and tells `Started`, its reports and an outcome."""

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        """Ends and removes what is left of the attempt, and tells `Gone` if it has not yet.

        It is called once for every attempt, also after an outcome. A paused trial may be started again, and what it
        reports while it saves its checkpoint counts.
        """

    def look(self, attempt: Attempt, *, with_text: bool) -> None:
        """Tells `Looked`. It is not asked again before it has, so one whose trainers have no log does nothing."""

    def recover(self, attempt: Attempt, channel: Channel, *, is_live: bool) -> Found:
        """After a restart, for each trial's latest attempt. The trial `is_live` if it is pending or running."""
        return Found.NOTHING

    def capacity(self, trials_each: int) -> int | None:
        """Sets how many trials a worker runs at once, and says how many there is room for. None if it has no limit."""
        return None

    def expect(self, trials: int) -> None:
        """After each step: how many trials have a slot or could be given one now. Other workers can go."""

    def workforce(self) -> Workforce | None:
        return None
