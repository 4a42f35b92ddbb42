"""Notices when starting trials takes so much of a sweep's time that workers would pay."""

from sweepjob.engine.trial import Trial

_TOO_MUCH = 0.2
_ENOUGH_TRIALS = 5


class Starts:
    def __init__(self) -> None:
        self._trials = 0
        self._starting = self._all = 0.0

    def count(self, trial: Trial) -> None:
        """For a trial that has just finished. One that was held up would blame its start for the wait."""
        asked_at, pace = trial.attempt.asked_at, trial.pace
        if asked_at is None or trial.started_at is None or trial.attempt.number > 1:
            return
        launch = max(0.0, trial.started_at - asked_at)
        self._trials += 1
        self._starting += launch + (pace.startup if pace else 0)
        self._all += launch + trial.running_seconds

    def advice(self, earlier: str | None) -> str | None:
        """The `earlier` one stands until enough trials have been counted, as after a restart."""
        if self._trials < _ENOUGH_TRIALS:
            return earlier
        if self._starting <= _TOO_MUCH * self._all:
            return None
        return (
            f"Starting trials takes {self._starting / self._all:.0%} of this sweep's time. spec.workers saves most of "
            "that: it keeps pods, and for a command like `python train.py` it imports the libraries once."
        )
