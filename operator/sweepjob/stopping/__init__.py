"""Learning curves, and the policies that stop losing trials."""

from collections.abc import Callable

from sweepjob.api.policies import AdaptivePolicy, AshaPolicy, BanditPolicy, MedianPolicy, Policy, TruncationPolicy
from sweepjob.api.spec import SweepSpec
from sweepjob.stopping.alignment import Aligning
from sweepjob.stopping.asha import Asha
from sweepjob.stopping.bandit import Bandit
from sweepjob.stopping.judge import Judge
from sweepjob.stopping.median import Median
from sweepjob.stopping.rates import Rates
from sweepjob.stopping.schedule import Schedule
from sweepjob.stopping.standings import Rule, Standings
from sweepjob.stopping.truncation import Truncation


def make_judge(spec: SweepSpec, schedule: Schedule, trials_left: Callable[[], int]) -> Aligning | None:
    if (policy := spec.early_termination) is None:
        return None
    rates = Rates(spec.objective, judges_at_once=not isinstance(policy, AdaptivePolicy | AshaPolicy))
    return Aligning(rates, lambda: _apply(policy, schedule, spec.trial.resumes, trials_left))


def _apply(policy: Policy, schedule: Schedule, resumes: bool, trials_left: Callable[[], int]) -> Judge:
    rule: Rule
    match policy:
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

            return Adaptive(schedule, policy.min_trials, resumes, trials_left)
    return Standings(policy.type, rule, schedule, policy.min_trials)
