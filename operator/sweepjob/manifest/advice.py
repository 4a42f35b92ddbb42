"""Warnings about a manifest that is valid, but probably not what its author meant."""

import math
import re
from collections.abc import Iterator

from sweepjob.api.base import seconds
from sweepjob.api.expressions import (
    Choice,
    Expression,
    LogNormal,
    LogUniform,
    QLogNormal,
    QLogUniform,
    Uniform,
)
from sweepjob.api.policies import BanditPolicy, TruncationPolicy
from sweepjob.api.spec import SweepSpec
from sweepjob.errors import Problem
from sweepjob.search.space import Space

_WIDE_RATIO = 1000
_LOWER_IS_BETTER = frozenset({"loss", "logloss", "error", "err", "mse", "rmse", "mae", "perplexity", "wer"})
_HIGHER_IS_BETTER = frozenset({"accuracy", "acc", "auc", "auroc", "f1", "precision", "recall", "reward", "bleu"})
_TURNS_AROUND = frozenset({"neg", "negative", "minus", "inverse", "gap", "drop", "reduction", "diff", "delta"})


def likely_mistakes(spec: SweepSpec) -> list[Problem]:
    """Each is a field's path and what to do about it."""
    space = Space(spec.search_space)
    return [*search_space_mistakes(space), *_goal(spec), *_budget(spec, space), *_timeouts(spec), *_policy(spec)]


def search_space_mistakes(space: Space) -> list[Problem]:
    return [(path, advice) for path, expression in space.expressions.items() if (advice := _expression(expression))]


def _expression(expression: Expression) -> str | None:
    match expression:
        case LogUniform(log_min=float(low), log_max=float(high)) | QLogUniform(log_min=float(low), log_max=float(high)):
            if 0 < low < 0.5 or 0 <= low < high < 1 or high > 30:
                return (
                    f"logMin and logMax are exponents, so this searches {math.exp(low):.4g} to {math.exp(high):.4g}. "
                    f"If you meant {low:g} to {high:g}, call them min and max"
                )
        case LogNormal(mu=mu) | QLogNormal(mu=mu) if 0 < mu < 0.1:
            return (
                f"mu is an exponent, so values centre on {math.exp(mu):.4g}. "
                f"To centre them on {mu:g}, write mu: {math.log(mu):.4g}"
            )
        case Uniform(min=low, max=high) if 0 < low * _WIDE_RATIO <= high != 1:  # A fraction up to 1 is often meant so.
            return f"nine in ten draws will be above {high / 10:g}. To try every order of magnitude, use loguniform"
        case Choice(values=values) if {type(value) for value in values} == {bool, str}:
            return "YAML reads y, n, yes, no, on and off as booleans. If these are meant as text, quote them"
    return None


def _goal(spec: SweepSpec) -> Iterator[Problem]:
    metric, goal = spec.objective.primary_metric, spec.objective.goal
    words = set(re.findall(r"[a-z0-9]+", metric.lower()))
    lower, higher = bool(words & _LOWER_IS_BETTER), bool(words & _HIGHER_IS_BETTER)
    expected = "minimize" if lower else "maximize"
    if lower != higher and goal != expected and not words & _TURNS_AROUND:
        yield "spec.objective.goal", f"{metric} is usually a metric to {expected}, but the goal is {goal}"


def _budget(spec: SweepSpec, space: Space) -> Iterator[Problem]:
    total, algorithm = spec.limits.max_total_trials, spec.sampling.algorithm
    if total is None:
        return
    if algorithm == "grid" and total < (space.size or 0):
        advice = f"only {total} of the grid's {space.size:,} combinations will run. Leave this out to run all"
        yield "spec.limits.maxTotalTrials", advice
    all_at_once = (spec.limits.max_concurrent_trials or 0) >= total > 1
    if algorithm == "bayesian" and all_at_once and total < (space.size or math.inf):
        advice = "all trials start at once, so Bayesian search has no result to learn from. Run fewer at a time"
        yield "spec.limits.maxConcurrentTrials", advice


def _timeouts(spec: SweepSpec) -> Iterator[Problem]:
    timeout, trial_timeout = spec.limits.timeout, spec.limits.trial_timeout
    if timeout and trial_timeout and seconds(trial_timeout) > seconds(timeout):
        yield "spec.limits.trialTimeout", f"{trial_timeout} is above the whole sweep's timeout of {timeout}"


def _policy(spec: SweepSpec) -> Iterator[Problem]:
    policy, total = spec.early_termination, spec.limits.max_total_trials
    if policy is None:
        return
    is_hasty = policy.delay_evaluation < 2 and policy.evaluation_interval < 5
    if is_hasty and not policy.starts_early:
        advice = (
            "with no delay, a slow starter is stopped before it can catch up. Try 5, or a tenth of a trial's reports"
        )
        yield "spec.earlyTermination.delayEvaluation", advice
    if total is not None and policy.min_trials > total:
        yield "spec.earlyTermination.minTrials", f"is above maxTotalTrials ({total}), so no trial will be stopped"
    if isinstance(policy, BanditPolicy) and (factor := policy.slack_factor or 0) >= 5:
        advice = f"is a ratio, not a percentage. For {factor:g}%, write {factor / 100:g}"
        yield "spec.earlyTermination.slackFactor", advice
    if isinstance(policy, TruncationPolicy) and spec.warm_start is None:
        compared = min(total or math.inf, spec.concurrency if policy.exclude_finished_trials else math.inf)
        if compared * policy.truncation_percentage < 100:
            advice = f"{policy.truncation_percentage}% of {compared} trials is less than one, so none will be stopped"
            yield "spec.earlyTermination.truncationPercentage", advice
