"""A sweep's trials as a table, for a person or a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from datetime import datetime

from sweepjob.analysis.compute import running_time
from sweepjob.api.base import Json
from sweepjob.api.result import trial_columns
from sweepjob.api.trial import SweepTrial
from sweepjob.terminal import wording
from sweepjob.values.parameters import flatten, format_value

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_text(
    trials: Sequence[SweepTrial], metric: str, now: datetime, *, is_mixed: bool = False
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, with a column for each parameter, and one for the code if the sweep `is_mixed`."""
    parameters = [flatten(trial.spec.parameters) for trial in trials]
    names = sorted(set().union(*parameters))
    rows = [
        [
            str(trial.spec.index),
            trial.status.phase,
            wording.number(trial.status.score),
            str(trial.status.intervals),
            wording.duration(running_time(trial.status, now)),
            *(wording.value(own[name]) if name in own else "" for name in names),
            *([wording.code_version(trial)] if is_mixed else []),
            wording.why(trial),
        ]
        for trial, own in zip(trials, parameters, strict=True)
    ]
    header = ["TRIAL", "PHASE", metric, "INTERVALS", "TIME", *names, *(["CODE"] if is_mixed else []), "WHY"]
    return [wording.one_line(name).upper() for name in header], rows


def to_csv(trials: Sequence[SweepTrial]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    columns, text = trial_columns(trials), io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (columns, *zip(*columns.values(), strict=True)))
    return text.getvalue()


def _cell(value: Json) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        return f"'{value}"
    return format_value(value)
