"""Hands an attempt out, and applies the events that come back."""

from collections.abc import Callable

from sweepjob.engine import attempts, events
from sweepjob.engine.executor import Attempt
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial


class Handout:
    """The engine's end of an attempt's `Channel`."""

    def __init__(self, sweep: Sweep, trial: Trial, clock: Callable[[], float], wake: Callable[[], None]) -> None:
        self._sweep, self._trial, self._state = sweep, trial, trial.attempt
        self._clock, self._wake = clock, wake
        checkpoint = trial.intervals if sweep.spec.trial.resumes else trial.inherited_intervals
        self.attempt = Attempt(
            trial=trial.name,
            index=trial.index,
            number=self._state.number,
            parameters=sweep.parameters_of(trial),
            resume_from=trial.resume_from,
            checkpoint=checkpoint and checkpoint + trial.has_check,
            discarded_attempts=trial.discarded_attempts,
            room=trial.room,
            place=self._state.place,
            bookmark=self._state.bookmark,
            running_since=trial.running_since,
        )
        self.is_halted = self.is_gone = self.is_looking = False

    @property
    def is_current(self) -> bool:
        return self._trial.attempt is self._state

    @property
    def wants_reports(self) -> bool:
        return self.is_current and attempts.takes_reports(self._sweep, self._trial)

    @property
    def reports_taken(self) -> int:
        return self._state.reports

    @property
    def reports_stored(self) -> int:
        return self._state.stored_reports

    def hurry(self) -> None:
        self._state.is_hurried = True

    def tell(self, event: events.Event) -> None:
        sweep, trial = self._sweep, self._trial
        slots = len(sweep.slots)
        if isinstance(event, events.Gone):
            self.is_gone = True
            if self.is_current or not trial.attempt.launched:
                attempts.release(sweep, trial, self._clock())
        elif self.is_current:
            self._apply(event, self._clock())
        if trial.index in sweep.changes or len(sweep.slots) != slots or isinstance(event, events.Looked):
            self._wake()

    def _apply(self, event: events.Progress | events.Exited | events.Revived | events.Outcome, now: float) -> None:
        sweep, trial = self._sweep, self._trial
        match event:
            case events.Reported():
                attempts.reported(sweep, trial, event, now)
            case events.Replayed():
                attempts.replayed(sweep, trial, event, now)
            case events.Noted():
                attempts.noted(sweep, trial, event)
            case events.Placed():
                attempts.placed(sweep, trial, event)
            case events.Shared(trials):
                attempts.shared(sweep, trial, trials, now)
            case events.Blocked(reason, message):
                attempts.obstruct(sweep, trial, reason, message)
            case events.Unblocked():
                attempts.unobstruct(sweep, trial)
            case events.Started(at):
                attempts.started(sweep, trial, now if at is None else at)
            case events.Looked():
                self.is_looking = False
                attempts.looked(sweep, trial, event, now)
            case _:
                self._apply_ending(event, now)

    def _apply_ending(self, event: events.Exited | events.Revived | events.Outcome, now: float) -> None:
        sweep, trial = self._sweep, self._trial
        match event:
            case events.Exited(at, seems_complete):
                attempts.exited(sweep, trial, now if at is None else at)
                if seems_complete and trial.intervals:
                    attempts.release(sweep, trial, now)
            case events.Revived():
                attempts.revived(sweep, trial, now)
            case _:
                attempts.ended(sweep, trial, event, now)
