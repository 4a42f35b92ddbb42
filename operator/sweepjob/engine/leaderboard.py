"""Which trial is the best."""

from sweepjob.api.ranking import Rank, can_win, rank
from sweepjob.api.spec import Objective
from sweepjob.engine.trial import Trial


class Leaderboard:
    """Keeps the best trial up to date as trials change."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._ranks: dict[Trial, Rank] = {}
        self.best: Trial | None = None

    def observe(self, trial: Trial) -> None:
        previous = self._ranks.pop(trial, None)
        current = rank(self._objective, trial.phase, trial.score, trial.index)
        if trial.score is not None and trial.has_own_score:
            self._ranks[trial] = current
        if trial is self.best:
            if trial not in self._ranks or (previous and current > previous):
                self.best = min(self._ranks, key=self._ranks.__getitem__, default=None)
        elif trial in self._ranks and (self.best is None or current < self._ranks[self.best]):
            self.best = trial

    @property
    def achieved(self) -> float | None:
        """The best score that counts toward the target and as a gain for `patience`."""
        best = self.best
        may_be_a_check = best and best.is_at_step_0 and not best.phase.finished
        return best.score if best and can_win(self._objective, best.phase) and not may_be_a_check else None

    def leads(self, trial: Trial) -> bool:
        return self.best is not None and trial.curve.score >= self.best.curve.score
