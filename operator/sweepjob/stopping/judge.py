"""What the engine asks of an early termination policy."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from sweepjob.api.trial import TrialPhase, Verdict
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule


class Contender(Protocol):
    """What a policy may know of a trial. All of it is in the trial's record, so a restart changes no decision."""

    @property
    def index(self) -> int:
        """Unique within a sweep. Negative for the trials of its warm start parents."""

    @property
    def curve(self) -> Curve: ...

    @property
    def phase(self) -> TrialPhase: ...

    @property
    def ran_its_course(self) -> bool:
        """It ended by itself without failing, or used all of its time."""

    @property
    def verdict(self) -> Verdict | None:
        """The policy's last word on it. A resumed trial keeps the verdict that paused it."""

    @property
    def restart_cost(self) -> float | None:
        """The time that the trial took to get going, in intervals. Known once its trainer has ended."""

    @property
    def uncertainty(self) -> float:
        """How far off a comparison with other trials may be. It is 0 where they all report at the same moments."""


class Contest(NamedTuple):
    """What a policy may know of its sweep."""

    schedule: Schedule
    can_resume: bool
    trials_left: Callable[[], int]


class Judge(Protocol):
    """Applies one policy to one sweep. It is made from that policy's settings and a `Contest`."""

    @property
    def pauses(self) -> bool:
        """Whether a verdict sets the trial aside, instead of stopping it for good."""

    def observe(self, trial: Contender) -> None:
        """Called whenever a trial's curve has grown or been replaced, or its phase has changed."""

    def verdict(self, trial: Contender) -> Verdict | None:
        """Why this running trial should not go on, or None if it should."""

    def to_resume(self, free_slots: int) -> Sequence[int]:
        """The indices of paused trials that should get free slots ahead of new trials.

        The sweep ends when nothing runs, no trials are left and this is empty.
        """


def falls_short(value: float, threshold: float) -> bool:
    """Ties survive, and so do values that only rounding error puts below the threshold."""
    return value < threshold and not math.isclose(value, threshold, rel_tol=1e-11)
