"""Shows a sweep as it runs: a live table on a terminal, and a line for each finished trial anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepPhase
from sweepjob.api.trial import TrialPhase
from sweepjob.terminal import wording
from sweepjob.terminal.estimates import planned_trials, saved_share
from sweepjob.terminal.screen import screen


@contextmanager
def progress(console: Console) -> Iterator[Callable[[SweepResult], None]]:
    """Gives a function to call with each new result."""
    if not (console.is_interactive and console.file.isatty()):
        yield _Journal(console).update
        return
    live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)

    def show(result: SweepResult) -> None:
        live.start()
        live.update(screen(result, console.width, console.height), refresh=True)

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
    yield from (f"warning: {wording.one_line(warning)}" for warning in status.warnings or ())
    yield f"{result.sweep.metadata.name} {status.phase}: {wording.one_line(status.message)}"
    if parents := status.parent_trials:
        yield f"It learned from {parents.used} of its parents' {parents.total} trials."
    if saved := saved_share(result):
        yield f"Early termination saved about {saved:.0%} of the running time."
    if best := status.best_trial:
        metric = wording.one_line(result.sweep.spec.objective.primary_metric)
        yield f"Best trial: {best.name}, with {metric} {wording.number(best.score)}"
        yield f"  {wording.parameters(best.parameters)}"
        if best.reason == TrialReason.DIVERGED:
            yield f"  It diverged after interval {best.interval}, which gave that score. Its last model is of no use."
        if best.outputs:
            yield f"  outputs: {wording.one_line(best.outputs)}"


class _Journal:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._told: set[str] = set()
        self._obstacle = ""
        self._warnings_told = 0

    def update(self, result: SweepResult) -> None:
        status, metric = result.sweep.status, wording.one_line(result.sweep.spec.objective.primary_metric)
        news = [
            trial for trial in result.trials if trial.status.phase.finished and trial.metadata.name not in self._told
        ]
        for trial in sorted(news, key=lambda trial: trial.status.bookkeeping.finish_order or 0):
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
        # The conclusion tells those of a finished sweep.
        for warning in () if status.phase.finished else (status.warnings or [])[self._warnings_told :]:
            self._warnings_told += 1
            self._console.out(f"warning: {wording.one_line(warning)}", highlight=False)
        if (obstacle := wording.obstacle(result.sweep)) != self._obstacle:
            self._obstacle = obstacle
            if obstacle:
                self._console.out(f"{status.phase}: {obstacle}", highlight=False)
