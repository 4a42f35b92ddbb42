"""What a sampler is told about the trials so far."""

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import Literal, NamedTuple

from sweepjob.api.base import Parameters

State = Literal["running", "paused", "complete", "stopped", "failed"]


class Observation(NamedTuple):
    """One trial. Its values are signed so that higher is always better."""

    parameters: Parameters
    """As `Space.normalize` gives them, unless there are `positions`."""
    state: State
    score: float | None
    intervals: int
    first_scores: Sequence[float]
    """The score after each of the first 200 reports, -inf where there was none."""
    parent_run_length: int | None = None
    """For a warm-start parent's trial, the intervals of the longest run in its sweep."""
    positions: Mapping[int, float] | None = None
    """For a trial from before an edit of the space: its coordinates, which may lie beyond the unit cube."""


class History(NamedTuple):
    """Nothing changes it while a proposal is under way, so that a sampler can read it in another thread."""

    observations: Sequence[Observation]
    """Warm-start parents' trials, then the sweep's own by index. An unchanged trial keeps its object."""
    taken: Container[Hashable]
    """The `Space.key` of every set that must not run again."""
    drawn_before: int = 0
    """How many trials were drawn before the space was last edited."""
