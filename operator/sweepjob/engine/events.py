"""All that an executor can tell the engine about an attempt, roughly in the order in which it happens."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import TrialPhase
from sweepjob.metrics.report import Report
from sweepjob.stopping.curve import Curve, Point


class Placed(NamedTuple):
    outputs: str | None
    """The trial's output folder."""
    place: str | None = None
    """What identifies the attempt after a restart, such as its pod's uid."""
    worker: int | None = None
    code_version: str | None = None
    """Set once it is certain which code the attempt runs."""


class Blocked(NamedTuple):
    """Something outside the sweep holds the attempt up."""

    reason: str
    message: str


class Unblocked(NamedTuple):
    pass


class Started(NamedTuple):
    """The trainer runs, since `at` or since now."""

    at: float | None = None


class Shared(NamedTuple):
    """From now on this many trials run in the attempt's worker, itself included."""

    trials: int


class Reported(NamedTuple):
    reports: Sequence[Report]
    first: int | None = None
    """The number of the first, from 0. Those seen before are then skipped, and none is taken after a gap."""
    bookmark: str | None = None
    """Where to read on from after a restart."""


class Replayed(NamedTuple):
    """Takes the place of `Reported` for a recorded curve, which has been thinned."""

    curve: Curve
    interval: int
    point: Point


class Noted(NamedTuple):
    """What is known so far besides the reports. Repeats are harmless."""

    warnings: Sequence[str] = ()
    parameters: Mapping[str, str] = {}
    """What the script has logged to MLflow as its parameters."""
    mlflow_run_id: str | None = None
    log_tail: str | None = None
    outputs: str | None = None
    """The folder in which the trial's files are being stored."""
    is_saved: bool = False
    """With `outputs`: the attempt's last files are there."""


class Looked(NamedTuple):
    """The answer to `Executor.look`."""

    printed_at: float | None
    log_tail: str = ""


class Exited(NamedTuple):
    """The trainer has ended, though its last reports or its outcome may still be on their way.

    The trial is no longer judged or cancelled. If it seems to have succeeded, the next one need not wait.
    """

    at: float | None = None
    seems_complete: bool = False


class Revived(NamedTuple):
    """Takes back `Exited`."""


class Completed(NamedTuple):
    """The trainer exited with 0."""


class Failed(NamedTuple):
    """Through the trial's own fault. With no `cause`, the engine reads one from the exit code and the log.

    A trainer that is no process has no exit code, and gives its exception as the `cause`.
    """

    exit_code: int | None
    reason: str = TrialReason.ERROR
    cause: str = ""


class Interrupted(NamedTuple):
    """Through no fault of the trial's, which runs again at no charge."""

    reason: str
    message: str
    keeps_place: bool = False
    """Something else will start it again, so the next attempt has the same number and slot."""


class Concluded(NamedTuple):
    """Takes the place of an outcome for a recorded trial, whose end is known."""

    phase: TrialPhase
    reason: str | None


class Gone(NamedTuple):
    """Nothing of the attempt uses its slot any more."""


def outcome_of(exit_code: int, cause: str = "", rerun_cause: str = "") -> Outcome:
    """That of a process which has ended by itself."""
    if rerun_cause:
        return Interrupted("NotIsolated", rerun_cause)
    return Failed(exit_code, cause=cause) if exit_code else Completed()


type Outcome = Completed | Failed | Interrupted | Concluded
"""Each is told once the attempt's last reports are in."""
type Progress = Placed | Blocked | Unblocked | Started | Shared | Reported | Replayed | Noted | Looked
type Event = Progress | Exited | Revived | Outcome | Gone
