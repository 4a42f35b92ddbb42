"""Learning curves, and the policies that stop losing trials."""

from collections.abc import Callable

from sweepjob.api.policies import AdaptivePolicy, AshaPolicy, BanditPolicy, MedianPolicy, TruncationPolicy
from sweepjob.api.spec import SweepSpec
from sweepjob.stopping.asha import Asha
from sweepjob.stopping.bandit import Bandit
from sweepjob.stopping.judge import Judge
from sweepjob.stopping.median import Median
from sweepjob.stopping.schedule import Schedule
from sweepjob.stopping.standings import Rule, Standings
from sweepjob.stopping.truncation import Truncation


def make_judge(spec: SweepSpec, schedule: Schedule, trials_left: Callable[[], int]) -> Judge | None:
    rule: Rule
    match policy := spec.early_termination:
        case BanditPolicy():
            rule = Bandit(policy)
        case MedianPolicy():
            rule = Median()
        case TruncationPolicy():
            rule = Truncation(policy)
        case AshaPolicy():
            rule = Asha(policy)
        case AdaptivePolicy():
            from sweepjob.stopping.adaptive import Adaptive  # The only policy that needs numpy.

            return Adaptive(schedule, policy.min_trials, spec.trial.resumes, trials_left)
        case _:
            return None
    return Standings(policy.type, rule, schedule, policy.min_trials)
