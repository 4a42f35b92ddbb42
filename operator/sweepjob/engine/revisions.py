"""What follows for a sweep's trials from an edit: some run again, and some no longer run."""

from collections.abc import Iterator

from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import attempts, endings
from sweepjob.engine.sweep import Sweep


def revise(sweep: Sweep, now: float) -> Iterator[None]:
    """Yields after each trial that it has gone through, as `Sweep.reckon` does."""
    while sweep.is_edited:
        sweep.is_edited = False
        if sweep.spec.searches_like(sweep.reckoned):
            yield from _retry(sweep, now)
        else:
            sweep.is_edited = True
            yield from sweep.reckon()


def _retry(sweep: Sweep, now: float) -> Iterator[None]:
    """A trial that finishes is never due, so only an edit calls for a look."""
    request = sweep.spec.retry
    # Trials keep their results while they could not run.
    if request is None or sweep.spec.cancel or endings.timed_out(sweep, now):
        return
    due = [
        trial
        for trial in sweep.finished
        if request.mark(trial.index, trial.phase, trial.reason) > trial.retry_mark and not sweep.objection_to(trial)
    ]
    if not due:
        return
    before = endings.cut_short(sweep, now)
    sweep.take_back(due)
    for trial in due:
        trial.discard_results()
        sweep.reset_results(trial)
        attempts.requeue(sweep, trial, now, TrialReason.RETRY_REQUESTED, "It runs again from its start, as was asked.")
        yield
    yield from sweep.reckon()
    # An ending that the user knew of must not cancel what they asked for. One that these trials bring about does.
    if ending := before if before and before.spares_best else endings.cut_short(sweep, now):
        for trial in due:
            trial.outlasts = ending.reason
            sweep.changed(trial)


def withdraw_strays(sweep: Sweep, now: float) -> None:
    """Of the trials that an edit has left outside the search space, only those that are running go on."""
    if not sweep.strays:
        return
    waiting = [trial for trial in sweep.live.values() if trial.phase is TrialPhase.PENDING and not trial.attempt.exited]
    for trial in (*waiting, *sweep.paused.values()):
        if objection := sweep.objection_to(trial):
            message = f"It does not go on, as {objection}."
            attempts.finish(sweep, trial, now, TrialPhase.CANCELLED, TrialReason.OUTSIDE_SEARCH_SPACE, message)
