"""How numbers, times and trials are put into words for a person."""

import re
from collections.abc import Mapping

from sweepjob.api.base import Json
from sweepjob.api.reasons import SweepReason, TrialReason
from sweepjob.api.sweep import SweepJob, SweepPhase
from sweepjob.api.trial import SweepTrial
from sweepjob.values.parameters import flatten, format_briefly

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x1f\x7f-\x9f]")


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def duration(seconds: float) -> str:
    """The two largest units, as in `3m20s`."""
    if seconds < 9.95:
        return f"{max(0.0, seconds):.1f}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{whole_seconds:02}s" if minutes else f"{whole_seconds}s"


def one_line(text: str | None) -> str:
    """A trial's own text, with nothing left in it that a terminal would obey."""
    return _CONTROL.sub(" ", text or "").strip()


def value(parameter: Json) -> str:
    return one_line(format_briefly(parameter))


def parameters(values: Mapping[str, Json]) -> str:
    return " ".join(f"{one_line(name)}={value(each)}" for name, each in flatten(values).items())


def why(trial: SweepTrial) -> str:
    """Why the trial is in its phase, in a few words."""
    status = trial.status
    if (verdict := status.verdict) and status.reason in (TrialReason.EARLY_TERMINATED, TrialReason.SET_ASIDE):
        needed = "" if verdict.threshold is None else f", needed {verdict.threshold:.4g}"
        return f"{verdict.policy} at {one_line(verdict.position or str(verdict.interval))}{needed}"
    return status.reason or ""


def code_version(trial: SweepTrial) -> str:
    return one_line(trial.status.code_version) or ("unknown" if trial.status.start_time else "")


def obstacle(sweep: SweepJob) -> str:
    """What holds up an unfinished sweep, if anything."""
    status = sweep.status
    if status.phase.finished or status.reason == SweepReason.INTERRUPTED:
        return ""
    if status.phase is SweepPhase.SUSPENDED and not status.message:
        return f"No trial starts until `sweepjob resume {sweep.metadata.name}`."
    if status.observed_generation is None and sweep.metadata.namespace:
        return "Waiting for the operator."
    return one_line(status.message)
