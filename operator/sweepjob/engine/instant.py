"""Carries out plans for the runners that work in virtual time, where trials start and halt at once."""

from collections.abc import Callable

from sweepjob.engine import attempts
from sweepjob.engine.planner import Plan, advance
from sweepjob.engine.proposals import Draw
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial


def settle(
    sweep: Sweep,
    now: float,
    *,
    on_halt: Callable[[Trial], None] = lambda _: None,
    on_start: Callable[[Trial], None] = lambda _: None,
    draw: Draw | None = None,
) -> Plan:
    """Returns the first plan that leaves nothing to do at this moment. `draw` stands in for the sweep's sampler."""
    while (plan := advance(sweep, now)).halt or plan.start or plan.new_trials:
        for trial in plan.halt:
            end_attempt(sweep, trial, now)
            on_halt(trial)
        drawn = [sweep.add_trial((draw or sweep.prepare_draw())()) for _ in range(plan.new_trials)]
        for trial in [*plan.start, *filter(None, drawn)]:
            attempts.started(sweep, trial, now)
            on_start(trial)
    return plan


def end_attempt(sweep: Sweep, trial: Trial, now: float) -> None:
    if trial.running_since is not None:
        attempts.exited(sweep, trial, now)
    attempts.release(sweep, trial)
