"""Which trial is the best."""

from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.trial import Trial
from sweepjob.stopping.curve import NO_VALUE


class Leaderboard:
    """Ranks by score, with ties to the lowest index.

    Failed trials rank below all others. Under `scoreBy: last` or `folds`, so does every trial that has not
    succeeded, since its score is not the one that it would have ended on.
    """

    def __init__(self, objective: Objective) -> None:
        self._needs_success = objective.score_by != "best"
        self._ranks: dict[Trial, tuple[bool, bool, float, int]] = {}
        self.best: Trial | None = None

    def observe(self, trial: Trial) -> None:
        previous = self._ranks.pop(trial, None)
        rank = (self._counts(trial), trial.phase is not TrialPhase.FAILED, trial.curve.score, -trial.index)
        if trial.curve.score != NO_VALUE and trial.has_own_score:
            self._ranks[trial] = rank
        if trial is self.best:
            if trial not in self._ranks or (previous and rank < previous):
                self.best = max(self._ranks, key=self._ranks.__getitem__, default=None)
        elif trial in self._ranks and (self.best is None or rank > self._ranks[self.best]):
            self.best = trial

    @property
    def achieved(self) -> float | None:
        """The best score that counts toward the target and as a gain for `patience`."""
        best = self.best
        may_be_a_check = best and best.is_at_step_0 and not best.phase.finished
        return best.score if best and self._counts(best) and not may_be_a_check else None

    def leads(self, trial: Trial) -> bool:
        return self.best is not None and trial.curve.score >= self.best.curve.score

    def _counts(self, trial: Trial) -> bool:
        return trial.phase is TrialPhase.SUCCEEDED if self._needs_success else trial.phase is not TrialPhase.FAILED
