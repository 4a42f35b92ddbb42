"""Shows a sweep as it runs: a live table on a terminal, and a line for each finished trial anywhere else."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from sweepjob.api.ranking import Standing
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.retry import counts_as_failed
from sweepjob.api.sweep import SweepJob, SweepPhase
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.terminal import wording
from sweepjob.terminal.estimates import finished_trials, planned_trials, saved_share
from sweepjob.terminal.screen import screen

LookUp = Callable[[SweepJob, Callable[[Standing], bool]], Iterable[SweepTrial]]
_WITHOUT_BULK = dict.fromkeys(("curve", "metrics", "log_tail", "summary", "verdict"))


@contextmanager
def progress(console: Console, look_up: LookUp | None = None) -> Iterator[Callable[[SweepResult], None]]:
    """Gives a function to call with each new result. If results lack some trials, `look_up` reads those."""
    if not (console.is_interactive and console.file.isatty()):
        yield _Journal(console, look_up).update
        return
    live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)

    def show(result: SweepResult) -> None:
        live.start()
        live.update(screen(result, console.width, console.height), refresh=True)

    try:
        yield show
    finally:
        live.stop()


def conclusion(job: SweepJob, trials: Iterable[SweepTrial]) -> Iterator[str]:
    """How the sweep ended, what went wrong on the way, and which trial is the best."""
    status = job.status
    ends = {trial.spec.index: trial.status.model_copy(update=_WITHOUT_BULK) for trial in trials}
    warned = {warning: index for index in reversed(ends) for warning in ends[index].warnings or ()}
    for warning, index in list(warned.items())[:3]:
        yield f"warning: trial {index}: {wording.one_line(warning)}"
    failed = [index for index, end in ends.items() if end.phase is TrialPhase.FAILED]
    if failed and status.phase is not SweepPhase.FAILED:
        last = failed[-1]
        yield f"warning: {len(failed)} failed, such as trial {last}: {wording.one_line(ends[last].message)}"
    yield from (f"warning: {wording.one_line(warning)}" for warning in status.warnings or ())
    if status.outputs and status.outputs.message:
        yield f"warning: {wording.one_line(status.outputs.message)}"
    yield f"{job.metadata.name} {status.phase}: {wording.one_line(status.message)}"
    if not job.spec.cancel and any(counts_as_failed(end.phase, end.reason) for end in ends.values()):
        yield f"Once the cause is fixed, `sweepjob retry {job.metadata.name}` runs the failed trials again."
    if versions := status.code_versions:
        counts = ", ".join(f"{each.trials} ran {wording.one_line(each.name)}" for each in versions)
        yield f"warning: the trials ran different code: {counts}"
    if parents := status.parent_trials:
        yield f"It learned from {parents.used} of its parents' {parents.total} trials."
    if saved := saved_share(ends.values()):
        yield f"Early termination saved about {saved:.0%} of the running time."
    yield from map(wording.one_line, filter(None, (status.preloading, status.advice)))
    if best := status.best_trial:
        metric = wording.one_line(job.spec.objective.primary_metric)
        yield f"Best trial: {best.name}, with {metric} {wording.number(best.score)}"
        yield f"  {wording.parameters(best.parameters)}"
        if versions:
            yield f"  code: {wording.one_line(best.code_version or 'unknown')}"
        if best.reason == TrialReason.DIVERGED:
            yield f"  It diverged after interval {best.interval}, which gave that score. Its last model is of no use."
        if best.outputs:
            yield f"  outputs: {wording.one_line(best.outputs)}"


class _Journal:
    def __init__(self, console: Console, look_up: LookUp | None) -> None:
        self._console = console
        self._look_up = look_up
        self._told: set[int] = set()
        self._obstacle = self._files_message = ""
        self._warnings_told = 0

    def update(self, result: SweepResult) -> None:
        job, status = result.sweep, result.sweep.status
        self._told -= {trial.spec.index for trial in result.trials if not trial.status.phase.finished}  # Retried.
        at_hand = [trial for trial in result.trials if self._is_news(Standing.of(trial))]
        news: Iterable[SweepTrial] = at_hand
        if self._look_up and len(self._told) + len(at_hand) < finished_trials(status):
            news = self._look_up(job, self._is_news)
        lines = ((trial.status.bookkeeping.finish_order or 0, trial.spec.index, _line(job, trial)) for trial in news)
        for _, index, line in sorted(lines):
            self._told.add(index)
            self._console.out(f"[{len(self._told)}/{planned_trials(result)}] {line}", highlight=False)
        # The conclusion tells those of a finished sweep.
        for warning in () if status.phase.finished else (status.warnings or [])[self._warnings_told :]:
            self._warnings_told += 1
            self._console.out(f"warning: {wording.one_line(warning)}", highlight=False)
        about_files = (status.outputs.message if status.outputs else None) or self._files_message
        if about_files != self._files_message and not status.phase.finished:
            self._files_message = about_files
            self._console.out(f"warning: {wording.one_line(about_files)}", highlight=False)
        if (obstacle := wording.obstacle(result.sweep)) != self._obstacle:
            self._obstacle = obstacle
            if obstacle:
                self._console.out(f"{status.phase}: {obstacle}", highlight=False)

    def _is_news(self, standing: Standing) -> bool:
        return standing.phase.finished and standing.number not in self._told


def _line(job: SweepJob, trial: SweepTrial) -> str:
    status, metric = trial.status, wording.one_line(job.spec.objective.primary_metric)
    score = "" if status.score is None else f" {metric}={wording.number(status.score)}"
    why = wording.one_line(status.message) if status.phase is TrialPhase.FAILED else wording.why(trial)
    parameters = wording.parameters(trial.spec.parameters)
    return f"trial {trial.spec.index} {status.phase}{score} ({parameters}){why and ': '}{why}"
