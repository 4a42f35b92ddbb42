"""One frame of the live table. A result may have only the latest trials, so totals come from the status."""

import math
import re
from datetime import UTC, datetime
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from sweepjob.analysis.compute import elapsed_seconds, running_time
from sweepjob.api.result import SweepResult
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.terminal import wording
from sweepjob.terminal.estimates import finished_trials, planned_trials, seconds_left
from sweepjob.values.parameters import flatten

MOST_ROWS = 30
_STYLES = {
    "Pending": "dim",
    "Running": "cyan",
    "Paused": "blue",
    "Suspended": "blue",
    "Succeeded": "green",
    "Stopped": "yellow",
    "Failed": "red",
    "Cancelled": "dim",
}
_BARS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 10
_OTHER_LINES = 8
_GAP = 2


class _Column(NamedTuple):
    header: str
    cells: list[Text]


def screen(result: SweepResult, width: int, height: int) -> RenderableType:
    now, status = datetime.now(UTC), result.sweep.status
    shown = result.latest(max(1, min(MOST_ROWS, height - _OTHER_LINES)))
    shown.sort(key=lambda trial: trial.spec.index)
    counts = [
        Text(f"{count} {phase.lower()}", _STYLES[phase])
        for phase in TrialPhase
        if (count := getattr(status.trials, phase.lower()))
    ]
    if (hidden := status.trials.total - len(shown)) > 0:
        counts.append(Text(f"{hidden} not shown", "dim"))
    parts: list[RenderableType] = [_headline(result, now), _table(result, shown, width, now), Text(" · ").join(counts)]
    if obstacle := wording.obstacle(result.sweep):
        parts.append(Text(obstacle, "yellow"))
    if not status.phase.finished:
        parts += (Text(wording.one_line(warning), "yellow") for warning in status.warnings or ())
    return Group(*parts)


def _headline(result: SweepResult, now: datetime) -> Table:
    sweep, left = result.sweep, seconds_left(result, now)
    times = wording.duration(elapsed_seconds(sweep.status, now))
    line = Table.grid(padding=(0, 2))
    line.add_row(
        Text(sweep.metadata.name, "bold"),
        Text(sweep.status.phase, _STYLES[sweep.status.phase]),
        ProgressBar(
            total=max(1, planned_trials(result)),
            completed=finished_trials(sweep.status),
            width=24,
            complete_style="cyan",
            finished_style="green",
        ),
        Text(sweep.status.progress or ""),
        Text(times if left is None else f"{times}, about {wording.duration(left)} left", "dim"),
    )
    return line


def _table(result: SweepResult, shown: list[SweepTrial], width: int, now: datetime) -> Table:
    best, metric = result.best_trial, result.sweep.spec.objective.primary_metric
    statuses, parameters = [trial.status for trial in shown], [flatten(trial.spec.parameters) for trial in shown]
    curves = zip(_curves(shown), statuses, strict=True)
    essentials = [
        _Column("TRIAL", [Text(f"{'★ ' * (trial is best)}{trial.spec.index}", justify="right") for trial in shown]),
        _Column("PHASE", [Text(status.phase, _STYLES[status.phase]) for status in statuses]),
        _Column(wording.one_line(metric)[:16].upper(), [Text(wording.number(status.score)) for status in statuses]),
        _Column("CURVE", [Text(f"{curve:{_CURVE_WIDTH}} {status.intervals}") for curve, status in curves]),
    ]
    named = [
        _Column(
            wording.one_line(name), [Text(wording.value(own[name])[:24] if name in own else "") for own in parameters]
        )
        for name in sorted(set().union(*parameters))
    ]
    times = _Column("TIME", [Text(wording.duration(running_time(status, now)), "dim") for status in statuses])
    why = _Column("WHY", [Text(wording.why(trial), "dim") for trial in shown])
    briefly = _Column("WHY", [Text(cell.plain.partition(",")[0], "dim") for cell in why.cells])
    narrow = [column._replace(header=re.sub(r"(?<=.{9}).{2,}", "…", column.header)) for column in named]
    # The fullest that fits: rich would squeeze every column instead.
    layouts = [[*named, times, why], [*named, times, briefly], [*narrow, briefly]]
    layouts += [narrow[:count] for count in range(len(narrow), 0, -1)]
    room = width - _width(essentials) + _GAP
    columns = essentials + next((layout for layout in layouts if _width(layout) <= room), [])

    headers = (Column(Text(column.header), no_wrap=True) for column in columns)
    table = Table(*headers, box=None, pad_edge=False, header_style="bold")
    for trial, *cells in zip(shown, *(column.cells for column in columns), strict=True):
        table.add_row(*cells, style="bold" if trial is best else None)
    return table


def _width(columns: list[_Column]) -> int:
    return sum(max([len(column.header), *(cell.cell_len for cell in column.cells)]) + _GAP for column in columns)


def _curves(trials: list[SweepTrial]) -> list[str]:
    """Small charts on common axes, so that a stopped trial's is seen to be short and low."""
    curves = [trial.status.curve.values if trial.status.curve else [] for trial in trials]
    stride = max(1, math.ceil(max(map(len, curves), default=0) / _CURVE_WIDTH))
    thinned = [
        [values[min(start + stride, len(values)) - 1] for start in range(0, len(values), stride)] for values in curves
    ]
    finite = [value for values in thinned for value in values if value is not None]
    low, high = min(finite, default=0) / 2, max(finite, default=0) / 2  # Halved, so that the span cannot overflow.

    def bar(value: float | None) -> str:
        return "·" if value is None else _BARS[round((value / 2 - low) / (high - low or 1) * (len(_BARS) - 1))]

    return ["".join(map(bar, values)) for values in thinned]
