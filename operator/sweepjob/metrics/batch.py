"""What a sidecar and the operator say to each other, on either channel and in the sidecar's log."""

import json
import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, MAX_NAME_LENGTH, Report, storable

REPORTS_PATH = "/v1/reports"
TOKEN_AUDIENCE = "sweepjob.dev/reports"
MAX_BATCH_BYTES = 128 * 1024
ACKNOWLEDGED_ABOVE_BYTES = 16 * 1024
"""The operator says what it has stored only once a pod's annotation of reports is this long."""
MAX_NOTES = 8
MAX_NOTE_LENGTH = 400
MAX_PARAMETER_BYTES = 8 * 1024
LOG_PREFIX = "sweepjob-batch "
"""Starts each line of a sidecar's log that holds a batch left behind at exit."""


class Batch(NamedTuple):
    """Consecutive reports of one attempt. They are numbered from 0, so a repeat is harmless."""

    first: int
    reports: list[Report]
    final: bool = False
    """The trainer has exited, and no report follows these."""
    notes: tuple[str, ...] = ()
    """Everything so far that the user should know, such as a refused line, each with its fix."""
    mlflow_run_id: str | None = None
    parameters: Mapping[str, str] = {}
    """What the script has so far logged to MLflow as its parameters."""

    @property
    def end(self) -> int:
        return self.first + len(self.reports)

    def encode(self) -> str:
        reports = [encode_report(report) for report in self.reports]
        return json.dumps(self._asdict() | {"reports": reports}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str | bytes) -> Batch:
        """Raises ValueError for anything but a well-formed batch: pods are not trusted."""
        if len(text) > MAX_BATCH_BYTES:
            raise ValueError(f"a batch holds at most {MAX_BATCH_BYTES} bytes")
        try:
            fields = json.loads(text)
            first, run_id = fields["first"], fields.get("mlflow_run_id")
            if type(first) is not int or not 0 <= first < 2**53:
                raise ValueError("a batch's first report needs a number of 0 or more")
            return cls(
                first,
                [decode_report(report) for report in fields["reports"]],
                fields.get("final") is True,
                tuple(storable(note)[:MAX_NOTE_LENGTH] for note in fields.get("notes", [])[:MAX_NOTES]),
                None if run_id is None else storable(run_id)[:64],
                {storable(name): storable(text) for name, text in fields.get("parameters", {}).items()},
            )
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError) as error:
            raise ValueError(f"malformed batch: {error!r}") from None


class Receipt(NamedTuple):
    """The operator's answer to a batch."""

    received: int
    """The number of the next report that it needs. This falls back to `stored` when the operator restarts."""
    stored: int
    """Reports before this number are in the trial's record, and the sidecar may forget them."""


def shortest_parameters(parameters: Mapping[str, str]) -> dict[str, str]:
    """As many as leave a batch room for its reports."""
    sized = sorted((len(json.dumps({name: text})), name) for name, text in parameters.items())
    totals = accumulate(size for size, _ in sized)
    return {
        name: parameters[name] for (_, name), total in zip(sized, totals, strict=True) if total <= MAX_PARAMETER_BYTES
    }


def encode_report(report: Report) -> list[Any]:
    values = {name: value if math.isfinite(value) else None for name, value in report.values.items()}
    return [values, report.step]


def decode_report(encoded: list[Any]) -> Report:
    values, step = encoded
    if len(values) > MAX_METRICS_PER_REPORT:
        raise ValueError(f"a report holds at most {MAX_METRICS_PER_REPORT} metrics")
    if any(len(name) > MAX_NAME_LENGTH for name in values):
        raise ValueError(f"a metric's name holds at most {MAX_NAME_LENGTH} characters")
    if step is not None and not math.isfinite(step):
        raise ValueError("a report's step must be finite")
    numbers = {storable(name): math.nan if value is None else float(value) for name, value in values.items()}
    return Report(numbers, step)
