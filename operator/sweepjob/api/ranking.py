"""Which of two trials is the better one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sweepjob.api.names import trial_index
from sweepjob.api.spec import Objective
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase

Rank = tuple[bool, bool, bool, float, int]


class Standing(NamedTuple):
    """All that a trial's rank depends on, which is far less to read than its record."""

    phase: TrialPhase
    score: float | None
    number: int

    @classmethod
    def of(cls, trial: SweepTrial) -> Standing:
        return cls(trial.status.phase, trial.status.score, trial.spec.index)


def can_win(objective: Objective, phase: TrialPhase) -> bool:
    """Under `scoreBy: last` or `folds`, only a trial that ran to its end has the score that it would have ended on."""
    return phase is not TrialPhase.FAILED if objective.score_by == "best" else phase is TrialPhase.SUCCEEDED


def rank(objective: Objective, phase: TrialPhase, score: float | None, index: int) -> Rank:
    """Sorts the best trial first, and those that failed or have no score last. Ties go to the lowest index."""
    loss = -objective.sign * (score or 0)
    return score is None, phase is TrialPhase.FAILED, not can_win(objective, phase), loss, index


def best_first(job: SweepJob) -> Callable[[Standing], tuple[bool, Rank]]:
    """A key to sort by. The trial that the status names leads, even if a newer record has overtaken it."""
    best = job.status.best_trial and trial_index(job.status.best_trial.name)
    return lambda standing: (standing.number != best, rank(job.spec.objective, *standing))


def surplus(objective: Objective, keep: int, holders: Iterable[Standing]) -> list[int]:
    """Of the trials that have files, those whose files can go, the worst first.

    An unfinished trial may yet win or resume, so its files stay. It may also fail, so it displaces no other.
    """
    finished = sorted((each for each in holders if each.phase.finished), key=lambda each: rank(objective, *each))
    return [each.number for each in reversed(finished[keep:])]
