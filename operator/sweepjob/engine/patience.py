"""Counts the trials in a row that finished with no gain."""

from collections.abc import Sequence

from sweepjob.api.trial import TrialPhase
from sweepjob.engine.trial import Trial
from sweepjob.stopping.curve import NO_VALUE
from sweepjob.stopping.judge import falls_short


class Plateau:
    """Reads the sweep's best score at each trial's end from the records, so it needs no state of its own."""

    def __init__(self, min_delta: float, sign: int) -> None:
        self._min_delta = min_delta
        self._sign = sign
        self._read = 0
        self._reference = NO_VALUE
        self._current = 0
        self._longest = 0

    def longest(self, finished: Sequence[Trial]) -> int:
        """The longest such run so far. `finished` is in order of finishing, and only ever grows."""
        for trial in finished[self._read :]:
            if trial.sweep_score is None or trial.phase is TrialPhase.CANCELLED:
                continue
            score = trial.sweep_score * self._sign
            if score > self._reference and not falls_short(score, self._reference + self._min_delta):
                self._reference, self._current = score, 0
            else:
                self._current += 1
                self._longest = max(self._longest, self._current)
        self._read = len(finished)
        return self._longest
