"""A sweep that cannot be taken up yet, and how its status says so."""

from datetime import UTC, datetime

from sweepjob.api.reasons import SweepReason
from sweepjob.api.sweep import Condition, SweepStatus


class NotYetError(Exception):
    def __init__(self, reason: SweepReason, message: str) -> None:
        super().__init__(message)
        self.reason, self.message = reason, message


def waiting(status: SweepStatus, cause: NotYetError, generation: int, *, is_stalled: bool) -> SweepStatus:
    """A finished sweep keeps the reason for its end, so only a condition can tell."""
    if not status.phase.finished:
        update = {"reason": str(cause.reason), "message": cause.message, "observed_generation": generation}
        status = status.model_copy(update=update)
    return with_stall(status, cause if is_stalled else None)


def with_stall(status: SweepStatus, cause: NotYetError | None) -> SweepStatus:
    before = next((each for each in status.conditions if each.type == "Stalled"), None)
    if (before is not None and before.status == "True") == (cause is not None):
        if before is None or cause is None:
            return status
        since = before.last_transition_time
    else:
        since = datetime.now(UTC).replace(microsecond=0)
    stall = Condition(
        type="Stalled",
        status="True" if cause else "False",
        reason=str(cause.reason if cause else status.phase),
        message=cause.message if cause else "",
        last_transition_time=since,
    )
    return status.model_copy(
        update={"conditions": [*(each for each in status.conditions if each is not before), stall]}
    )
