"""Which trial is the best."""

from bisect import bisect_left, insort

from sweepjob.api.ranking import Rank, can_win, rank
from sweepjob.api.spec import Objective
from sweepjob.engine.trial import Trial

_LEADERS = 50
_MANY_TRIALS = 1000


class Leaderboard:
    """Keeps the trials that have a score in order as they change."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._ranks: dict[Trial, Rank] = {}
        self._order: list[Trial] = []
        self.best: Trial | None = None

    def observe(self, trial: Trial) -> None:
        ranks, order = self._ranks, self._order
        if trial in ranks:
            del order[bisect_left(order, ranks[trial], key=ranks.__getitem__)], ranks[trial]
        if trial.score is not None:
            ranks[trial] = rank(self._objective, trial.phase, trial.score, trial.index)
            insort(order, trial, key=ranks.__getitem__)
        self.best = next((each for each in order if each.has_own_score), None)

    @property
    def leaders(self) -> list[int] | None:
        """The indices of the best trials, once there are so many that a reader would be slow to rank them."""
        return [trial.index for trial in self._order[:_LEADERS]] if len(self._order) > _MANY_TRIALS else None

    @property
    def achieved(self) -> float | None:
        """The best score that counts toward the target and as a gain for `patience`."""
        best = self.best
        may_be_a_check = best and best.is_at_step_0 and not best.phase.finished
        return best.score if best and can_win(self._objective, best.phase) and not may_be_a_check else None

    def leads(self, trial: Trial) -> bool:
        return self.best is not None and trial.curve.score >= self.best.curve.score
