"""How much running time a sweep used and saved, and how its trials filled the slots."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from sweepjob.api.base import Model
from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import SweepTrial, TrialStatus
from sweepjob.engine.savings import full_run, seconds_saved


class Compute(Model):
    """Seconds of the trainers' running time, summed over trials. Those that share a worker share its seconds."""

    used: float
    saved: float | None
    """What the trials that the policy stopped would have taken on top. Unknown until one trial has run to its end."""
    stopped: int
    """How many trials the policy stopped."""
    full_length: float | None
    """The number of intervals that they are assumed to have been heading for."""


class Stint(NamedTuple):
    """One attempt's stay in a slot, between two timestamps."""

    slot: int
    start: float
    end: float


def tally_compute(statuses: Collection[TrialStatus], now: datetime) -> Compute:
    stopped = [status for status in statuses if status.reason == TrialReason.EARLY_TERMINATED]
    full = full_run(statuses)
    return Compute(
        used=sum(running_time(status, now) - (status.shared_seconds or 0) for status in statuses),
        saved=sum(seconds_saved(status, full) for status in stopped) if full else None,
        stopped=len(stopped),
        full_length=full.intervals if full else None,
    )


def running_time(status: TrialStatus, now: datetime) -> float:
    """The seconds that a trial has run, its current attempt included."""
    current = (span.start for span in status.spans or () if span.end is None)
    return status.running_seconds + sum(max(0.0, (now - start).total_seconds()) for start in current)


def assign_slots(trials: Iterable[SweepTrial], now: datetime) -> dict[int, list[Stint]]:
    """Each trial's stints, by index. Records name no slot, so an attempt takes the lowest one that is free."""
    spans = sorted(
        (span.start.timestamp(), trial.spec.index, max(span.start, span.end or now).timestamp())
        for trial in trials
        for span in trial.status.spans or ()
    )
    stints: dict[int, list[Stint]] = defaultdict(list)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for start, index, end in spans:
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        slot = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, slot))
        stints[index].append(Stint(slot, start, end))
    return dict(stints)
