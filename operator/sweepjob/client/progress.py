"""Shows a sweep as it runs: a live table on a terminal, and a line for each finished trial anywhere else."""

import heapq
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from sweepjob.analysis.compute import running_time
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.client import wording
from sweepjob.client.estimates import elapsed_seconds, planned_trials, saved_share, seconds_left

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
_MOST_ROWS = 30
_OTHER_LINES = 8
_WIDE = 110


@contextmanager
def progress(console: Console) -> Iterator[Callable[[SweepResult], None]]:
    """Gives a function to call with each new result."""
    if not console.is_terminal or console.is_dumb_terminal:
        yield _Journal(console).update
        return
    live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)

    def show(result: SweepResult) -> None:
        live.start()
        live.update(_screen(result, console.width, console.height), refresh=True)

    try:
        yield show
    finally:
        live.stop()


def conclusion(result: SweepResult) -> Iterator[str]:
    """How the sweep ended, what went wrong on the way, and which trial is the best."""
    status = result.sweep.status
    warned = {warning: trial for trial in reversed(result.trials) for warning in trial.status.warnings or ()}
    for warning, trial in list(warned.items())[:3]:
        yield f"warning: trial {trial.spec.index}: {wording.one_line(warning)}"
    failed = [trial for trial in result.trials if trial.status.phase is TrialPhase.FAILED]
    if failed and status.phase is not SweepPhase.FAILED:
        last = failed[-1]
        yield f"warning: {len(failed)} failed, such as trial {last.spec.index}: {wording.one_line(last.status.message)}"
    yield f"{result.sweep.metadata.name} {status.phase}: {wording.one_line(status.message)}"
    if saved := saved_share(result):
        yield f"Early termination saved about {saved:.0%} of the running time."
    if best := status.best_trial:
        metric = wording.one_line(result.sweep.spec.objective.primary_metric)
        yield f"Best trial: {best.name}, with {metric} {wording.number(best.score)}"
        yield f"  {wording.parameters(best.parameters)}"


class _Journal:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._told: set[str] = set()
        self._obstacle: str | None = None

    def update(self, result: SweepResult) -> None:
        status, metric = result.sweep.status, wording.one_line(result.sweep.spec.objective.primary_metric)
        news = [
            trial for trial in result.trials if trial.status.phase.finished and trial.metadata.name not in self._told
        ]
        for trial in sorted(news, key=_finish_order):
            self._told.add(trial.metadata.name)
            score = "" if trial.status.score is None else f" {metric}={wording.number(trial.status.score)}"
            why = (
                wording.one_line(trial.status.message)
                if trial.status.phase is TrialPhase.FAILED
                else wording.why(trial)
            )
            self._console.out(
                f"[{len(self._told)}/{planned_trials(result)}] trial {trial.spec.index} {trial.status.phase}{score} "
                f"({wording.parameters(trial.spec.parameters)}){why and ': '}{why}",
                highlight=False,
            )
        if (obstacle := _obstacle(result)) != self._obstacle:
            self._obstacle = obstacle
            if obstacle:
                self._console.out(f"{status.phase}: {obstacle}", highlight=False)


def _obstacle(result: SweepResult) -> str | None:
    sweep = result.sweep
    if sweep.status.phase.finished:
        return None
    if sweep.status.phase is SweepPhase.SUSPENDED and not sweep.status.message:
        return f"No trial starts until `sweepjob resume {sweep.metadata.name}`."
    if sweep.status.observed_generation is None:
        return "Waiting for the operator."
    return wording.one_line(sweep.status.message) or None


def _screen(result: SweepResult, width: int, height: int) -> RenderableType:
    now, status = datetime.now(UTC), result.sweep.status
    shown = _chosen(result, max(1, min(_MOST_ROWS, height - _OTHER_LINES)))
    counts = [
        Text(f"{count} {phase.lower()}", _STYLES[phase])
        for phase in TrialPhase
        if (count := getattr(status.trials, phase.lower()))
    ]
    if hidden := len(result.trials) - len(shown):
        counts.append(Text(f"{hidden} not shown", "dim"))
    parts: list[RenderableType] = [_headline(result, now), _table(result, shown, width, now), Text(" · ").join(counts)]
    if obstacle := _obstacle(result):
        parts.append(Text(obstacle, "yellow"))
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
            completed=sum(trial.status.phase.finished for trial in result.trials),
            width=24,
            complete_style="cyan",
            finished_style="green",
        ),
        Text(sweep.status.progress or ""),
        Text(times if left is None else f"{times}, about {wording.duration(left)} left", "dim"),
    )
    return line


def _chosen(result: SweepResult, room: int) -> list[SweepTrial]:
    """The best trial, then those that run, then the latest to finish."""
    best = result.best_trial

    def rank(trial: SweepTrial) -> tuple[bool, bool, bool, int]:
        phase = trial.status.phase
        return trial is not best, phase is not TrialPhase.RUNNING, not phase.finished, -_finish_order(trial)

    return sorted(heapq.nsmallest(room, result.trials, key=rank), key=lambda trial: trial.spec.index)


def _finish_order(trial: SweepTrial) -> int:
    return trial.status.bookkeeping.finish_order or 0


def _table(result: SweepResult, shown: list[SweepTrial], width: int, now: datetime) -> Table:
    best, metric = result.best_trial, wording.one_line(result.sweep.spec.objective.primary_metric)
    curves = _curves(shown)
    columns = {
        "TRIAL": [Text(f"{'★ ' if trial is best else ''}{trial.spec.index}", justify="right") for trial in shown],
        "PHASE": [Text(trial.status.phase, _STYLES[trial.status.phase]) for trial in shown],
        f"{metric[:16].upper()} ": [Text(wording.number(trial.status.score)) for trial in shown],
        "CURVE": [
            Text(f"{curve:{_CURVE_WIDTH}} {trial.status.intervals}") for trial, curve in zip(shown, curves, strict=True)
        ],
        "TIME": [Text(wording.duration(running_time(trial.status, now)), "dim") for trial in shown],
        "WHY": [Text(wording.why(trial), "dim") for trial in shown],
    }
    if width < _WIDE:
        del columns["TIME"]
        columns["WHY"] = [Text(why.plain.partition(",")[0], "dim") for why in columns["WHY"]]
    # rich would rather drop the narrow columns than shorten the wide one, so the widths are settled here.
    widths = {name: max([len(name), *(cell.cell_len for cell in cells)]) for name, cells in columns.items()}
    widths["PARAMETERS"] = max(10, width - sum(widths.values()) - 2 * len(widths))
    columns["PARAMETERS"] = [Text(wording.parameters(trial.spec.parameters)) for trial in shown]
    headers = (Column(Text(name), no_wrap=True, max_width=widths[name]) for name in columns)
    table = Table(*headers, box=None, pad_edge=False, header_style="bold")
    for trial, *cells in zip(shown, *columns.values(), strict=True):
        table.add_row(*cells, style="bold" if trial is best else None)
    return table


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
