"""Turns the names and values that a script gave, on any source, into reports within the limits."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, batched

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, MAX_NAME_LENGTH, Report, storable

MAX_DEPTH = 64

_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^][{}"]++)++', re.DOTALL)


def to_number(value: object) -> float | None:
    """A number or a quoted one, NaN and infinity included. Anything else is None."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except ValueError:
        return None


def flatten(fields: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Gives `{"val": {"loss": 1}}` the name `val/loss`."""
    for name, value in fields.items():
        if isinstance(value, Mapping) and len(prefix) <= MAX_NAME_LENGTH:
            yield from flatten(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", value


def make_reports(values: Mapping[str, float], step: float | None, notes: Notes) -> list[Report]:
    """Usually one report: none without values, and several if one cannot hold them all."""
    if step is not None and not math.isfinite(step):
        step = None
    kept = {}
    for name, value in values.items():
        if len(name) <= MAX_NAME_LENGTH:
            kept[name if name.isascii() else storable(name)] = value
        else:
            notes.add("name", f"The metric {quote(name)} was dropped: shorten it to {MAX_NAME_LENGTH} characters.")
    if len(kept) <= MAX_METRICS_PER_REPORT:
        return [Report(kept, step)] if kept else []
    return [Report(dict(part), step) for part in batched(kept.items(), MAX_METRICS_PER_REPORT, strict=False)]


def with_epoch(values: dict[str, float]) -> dict[str, float]:
    """Gives the epoch its usual name too, where Hugging Face's loggers call it `train/epoch`."""
    if "train/epoch" in values:
        values.setdefault("epoch", values["train/epoch"])
    return values


def group_by_step(points: Iterable[tuple[str, int, float]], notes: Notes) -> list[Report]:
    """Joins neighbouring (name, step, value) of one step."""
    groups: list[tuple[int, dict[str, float]]] = []
    for name, step, value in points:
        if not groups or groups[-1][0] != step or name in groups[-1][1]:
            groups.append((step, {}))
        groups[-1][1][name] = value
    return [report for step, values in groups for report in make_reports(values, step, notes)]


def is_too_deep(text: str) -> bool:
    """Asked before JSON is decoded, since the decoder's own bound on nesting is the size of the stack."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    return MAX_DEPTH + 1 in accumulate(1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text))
