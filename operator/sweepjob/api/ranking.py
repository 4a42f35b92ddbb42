"""Which of two trials is the better one."""

from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase

Rank = tuple[bool, bool, bool, float, int]


def can_win(objective: Objective, phase: TrialPhase) -> bool:
    """Under `scoreBy: last` or `folds`, only a trial that ran to its end has the score that it would have ended on."""
    return phase is not TrialPhase.FAILED if objective.score_by == "best" else phase is TrialPhase.SUCCEEDED


def rank(objective: Objective, phase: TrialPhase, score: float | None, index: int) -> Rank:
    """Sorts the best trial first, and those that failed or have no score last. Ties go to the lowest index."""
    loss = -objective.sign * (score or 0)
    return score is None, phase is TrialPhase.FAILED, not can_win(objective, phase), loss, index
