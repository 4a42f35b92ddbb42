"""Reads what a `train` function yields as reports."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import SupportsFloat

from sweepjob.api.base import Parameters
from sweepjob.metrics.report import Report
from sweepjob.stopping.track import STEP

type Value = SupportsFloat | Mapping[str, SupportsFloat]
type Train = Callable[[Parameters], Iterable[Value]]


def reports_of(train: Train, parameters: Parameters, primary_metric: str, skipped: int) -> Iterator[Report]:
    """Leaves out the first `skipped` values of the primary metric and all before them, as a checkpoint would."""
    for value in train(parameters):
        report = _report(value, primary_metric)
        if skipped:
            skipped -= primary_metric in report.values
        else:
            yield report


def _report(value: Value, primary_metric: str) -> Report:
    if not isinstance(value, Mapping):
        return Report({primary_metric: float(value)})
    values = {name: float(number) for name, number in value.items()}
    step = values.get(STEP) if primary_metric == STEP else values.pop(STEP, None)
    return Report(values, step if step is not None and math.isfinite(step) else None)
