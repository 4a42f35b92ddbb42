"""How much running time a sweep used and saved, what on, and how its trials filled the slots."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from sweepjob.api.base import Model
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase, SweepStatus
from sweepjob.api.trial import Span, SweepTrial, TrialPhase, TrialStatus
from sweepjob.engine.savings import full_run, measure_pace, seconds_saved


class Compute(Model):
    """Seconds of the trainers' running time, summed over trials. Those that share a worker share its seconds."""

    used: float
    saved: float | None
    """What the trials that the policy stopped would have taken on top. Unknown until one trial has run to its end."""
    stopped: int
    """How many trials the policy stopped."""
    full_length: float | None
    """The number of intervals that they are assumed to have been heading for."""


class TimeSpent(Model):
    """Seconds of the places that trials run in, summed over those: the workers, or else the slots."""

    training: float
    """In trials that ran to their end, or still may."""
    stopped: float
    """Training, in trials that were stopped or cancelled or that failed, and all that a retry discarded."""
    starting: float
    """From a trainer's launch until it trains."""
    idle: float
    """With no trainer running."""


class Stint(NamedTuple):
    """One attempt's stay in a slot, between two timestamps."""

    slot: int
    start: float
    end: float
    worker: int | None = None
    """Each worker has its own slots. A record names only the worker of its last attempt."""


def last_moment(result: SweepResult) -> datetime:
    """Now, or when a sweep that is at rest last did something."""
    status = result.sweep.status
    if status.phase.finished and status.completion_time:
        return status.completion_time
    if status.phase is SweepPhase.SUSPENDED and not status.trials.running:
        ends = [span.end for trial in result.trials for span in trial.status.spans or () if span.end]
        return max(ends, default=status.start_time or datetime.now(UTC))
    return datetime.now(UTC)


def tally_compute(statuses: Collection[TrialStatus], now: datetime) -> Compute:
    stopped = [status for status in statuses if status.reason == TrialReason.EARLY_TERMINATED]
    full = full_run(statuses)
    return Compute(
        used=sum(whole_cost(status, now) for status in statuses),
        saved=sum(seconds_saved(status, full) for status in stopped) if full else None,
        stopped=len(stopped),
        full_length=full.intervals if full else None,
    )


def running_time(status: TrialStatus, now: datetime) -> float:
    """The seconds that a trial has run, its current attempt included."""
    current = (span.start for span in status.spans or () if span.end is None)
    return status.running_seconds + sum(max(0.0, (now - start).total_seconds()) for start in current)


def own_time(status: TrialStatus, now: datetime) -> float:
    """The part of a trial's running time that is not charged to its neighbours in a worker."""
    current = running_time(status, now) - status.running_seconds
    if current and (sharing := status.bookkeeping.sharing):
        current = sharing.own_seconds + max(0.0, now.timestamp() - sharing.since) / sharing.trials
    return status.own_seconds + current


def whole_cost(status: TrialStatus, now: datetime) -> float:
    """With the attempts from before a retry."""
    return own_time(status, now) + (status.discarded_seconds or 0)


def split_time(result: SweepResult, stints: Iterable[Stint], now: datetime) -> TimeSpent:
    training = stopped = starting = 0.0
    for status in (trial.status for trial in result.trials):
        own = own_time(status, now)
        stopped += status.discarded_seconds or 0
        starting += (start := own * _starting_share(status, now))
        if status.phase.finished and status.phase is not TrialPhase.SUCCEEDED:
            stopped += own - start
        else:
            training += own - start
    seats = {(stint.worker, stint.slot) for stint in stints}
    places = len({worker for worker, _ in seats} - {None} or seats)
    idle = places * elapsed_seconds(result.sweep.status, now) - training - stopped - starting
    return TimeSpent(training=training, stopped=stopped, starting=starting, idle=max(0.0, idle))


def elapsed_seconds(status: SweepStatus, now: datetime) -> float:
    """Time spent suspended is left out."""
    return status.active_seconds + ((now - status.active_since).total_seconds() if status.active_since else 0)


def _starting_share(status: TrialStatus, now: datetime) -> float:
    """With no second report to tell starting from training, all the time before the first counts as starting."""
    seconds, starts = running_time(status, now), status.attempt - (status.discarded_attempts or 0)
    if not (seconds and status.intervals):
        return 1
    until_first = status.bookkeeping.first_report_seconds
    pace = measure_pace(seconds, status.intervals, starts, until_first)
    return min(1.0, starts * (pace.startup if pace else until_first or 0) / seconds)


def timestamps(span: Span, now: datetime) -> tuple[float, float]:
    return span.start.timestamp(), max(span.start, span.end or now).timestamp()


def assign_slots(trials: Iterable[SweepTrial], now: datetime) -> dict[int, list[Stint]]:
    """Each trial's stints, by index. Records name no slot, so an attempt takes the lowest one that is free."""
    attempts: dict[int | None, list[tuple[float, int, float]]] = defaultdict(list)
    for trial in trials:
        spans = trial.status.spans or []
        for span in spans:
            worker = trial.status.worker if span is spans[-1] else None
            start, end = timestamps(span, now)
            attempts[worker].append((start, trial.spec.index, end))
    stints: dict[int, list[Stint]] = defaultdict(list)
    for worker, own in attempts.items():
        busy: list[tuple[float, int]] = []
        free: list[int] = []
        for start, index, end in sorted(own):
            while busy and busy[0][0] <= start:
                heapq.heappush(free, heapq.heappop(busy)[1])
            slot = heapq.heappop(free) if free else len(busy)
            heapq.heappush(busy, (end, slot))
            stints[index].append(Stint(slot, start, end, worker))
    return dict(stints)
