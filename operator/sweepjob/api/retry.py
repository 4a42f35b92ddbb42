"""A request to run finished trials again.

It is a set of counters. A trial notes where they stood when it finished, and is due once they stand higher. So a
request that is stored is carried out exactly once, however often it is read.
"""

from typing import Annotated

from pydantic import Field

from sweepjob.api.base import SpecModel
from sweepjob.api.reasons import SweepReason
from sweepjob.api.trial import TrialPhase

INDEX_PATTERN = r"^(0|[1-9][0-9]{0,4})$"
Counter = Annotated[int, Field(ge=0, le=10**9)]


def counts_as_failed(phase: TrialPhase, reason: str | None) -> bool:
    """So does one that was cancelled because the script reports another metric, or ignores a parameter."""
    is_pointless = reason in (SweepReason.METRIC_NOT_REPORTED, SweepReason.PARAMETER_IGNORED)
    return phase is TrialPhase.FAILED or (phase is TrialPhase.CANCELLED and is_pointless)


class Retry(SpecModel):
    """Which finished trials are to run again."""

    failed: Counter = 0
    """Raise this number to run all trials again that have failed so far."""
    trials: dict[Annotated[str, Field(pattern=INDEX_PATTERN)], Counter] = Field(default_factory=dict, max_length=20_000)
    """A number for each trial's index, such as `{"3": 1}`. Raise it to run that trial again."""

    def mark(self, index: int, phase: TrialPhase, reason: str | None) -> int:
        """The sum of the counters that apply to a finished trial."""
        return self.trials.get(str(index), 0) + (self.failed if counts_as_failed(phase, reason) else 0)
