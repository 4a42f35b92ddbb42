"""Learning curves, and the policies that stop losing trials."""

from collections.abc import Callable
from importlib import import_module

from sweepjob.api.spec import SweepSpec
from sweepjob.stopping.alignment import Aligning
from sweepjob.stopping.judge import Contest
from sweepjob.stopping.rates import Rates
from sweepjob.stopping.schedule import Schedule


def make_judge(spec: SweepSpec, schedule: Schedule, trials_left: Callable[[], int]) -> Aligning | None:
    if (policy := spec.early_termination) is None:
        return None
    module = import_module(f"{__name__}.policies.{policy.type}")
    contest = Contest(schedule, spec.trial.resumes, trials_left)
    rates = Rates(spec.objective, judges_at_once=not policy.starts_early)
    return Aligning(rates, lambda: module.JUDGE(policy, contest))
