"""Warnings about a manifest that is valid, but probably not what its author meant."""

import math
import re
from collections.abc import Iterator

from pydantic import TypeAdapter, ValidationError

from sweepjob.api.base import Json, seconds
from sweepjob.api.expressions import (
    Choice,
    Constant,
    Expression,
    LogNormal,
    LogUniform,
    QLogNormal,
    QLogUniform,
    RandInt,
    Steps,
    Uniform,
)
from sweepjob.api.policies import AdaptivePolicy, AshaPolicy, BanditPolicy, TruncationPolicy
from sweepjob.api.spec import SweepSpec

Advice = tuple[str, str]

_WIDE_RATIO = 1000
_LOWER_IS_BETTER = frozenset({"loss", "logloss", "error", "err", "mse", "rmse", "mae", "perplexity", "wer"})
_HIGHER_IS_BETTER = frozenset({"accuracy", "acc", "auc", "auroc", "f1", "precision", "recall", "reward", "bleu"})
_TURNS_AROUND = frozenset({"neg", "negative", "minus", "inverse", "gap", "drop", "reduction", "diff", "delta"})


def likely_mistakes(spec: SweepSpec) -> list[Advice]:
    """Each is a field's path and what to do about it."""
    return [*search_space_mistakes(spec), *_goal(spec), *_budget(spec), *_timeouts(spec), *_policy(spec)]


def search_space_mistakes(spec: SweepSpec) -> list[Advice]:
    return [
        (path, advice)
        for name, outer in spec.search_space.items()
        for path, expression in _with_nested(f"spec.searchSpace.{name}", outer)
        if (advice := _expression(expression))
    ]


def _with_nested(path: str, expression: Expression) -> Iterator[tuple[str, Expression]]:
    yield path, expression
    if isinstance(expression, Choice):
        for index, value in enumerate(expression.values):
            yield from _nested(f"{path}.values[{index}]", value)


def _nested(path: str, value: Json) -> Iterator[tuple[str, Expression]]:
    for name, member in value.items() if isinstance(value, dict) else ():
        if isinstance(member, dict) and "type" in member:
            try:
                yield from _with_nested(f"{path}.{name}", _EXPRESSION.validate_python(member))
            except ValidationError:
                continue  # An error, not a warning: the search space's own check names it.
        else:
            yield from _nested(f"{path}.{name}", member)


_EXPRESSION: TypeAdapter[Expression] = TypeAdapter(Expression, config={"defer_build": True})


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


def _goal(spec: SweepSpec) -> Iterator[Advice]:
    metric, goal = spec.objective.primary_metric, spec.objective.goal
    words = set(re.findall(r"[a-z0-9]+", metric.lower()))
    lower, higher = bool(words & _LOWER_IS_BETTER), bool(words & _HIGHER_IS_BETTER)
    expected = "minimize" if lower else "maximize"
    if lower != higher and goal != expected and not words & _TURNS_AROUND:
        yield "spec.objective.goal", f"{metric} is usually a metric to {expected}, but the goal is {goal}"


def _budget(spec: SweepSpec) -> Iterator[Advice]:
    total = spec.limits.max_total_trials
    if total is None:
        return
    combinations = math.prod(map(_size, spec.search_space.values()))
    if spec.sampling.algorithm == "grid" and total < combinations < math.inf:
        advice = f"only {total} of the grid's {combinations:,.0f} combinations will run. Leave this out to run all"
        yield "spec.limits.maxTotalTrials", advice
    if spec.sampling.algorithm != "bayesian" or total >= combinations:
        return
    if (spec.limits.max_concurrent_trials or 0) >= total > 1:
        advice = "all trials start at once, so Bayesian search has no result to learn from. Run fewer at a time"
        yield "spec.limits.maxConcurrentTrials", advice


def _size(expression: Expression) -> float:
    """How many values an expression has, where that is plain to see, and otherwise infinity."""
    match expression:
        case Constant():
            return 1.0
        case Choice(values=values) if not any(next(_nested("", value), None) for value in values):
            return float(len(set(map(repr, values))))
        case Steps():
            return ((expression.max - expression.min) / expression.step + 1e-9) // 1 + 1
        case RandInt():
            return float(expression.upper)
    return math.inf


def _timeouts(spec: SweepSpec) -> Iterator[Advice]:
    timeout, trial_timeout = spec.limits.timeout, spec.limits.trial_timeout
    if timeout and trial_timeout and seconds(trial_timeout) > seconds(timeout):
        yield "spec.limits.trialTimeout", f"{trial_timeout} is above the whole sweep's timeout of {timeout}"


def _policy(spec: SweepSpec) -> Iterator[Advice]:
    policy, total = spec.early_termination, spec.limits.max_total_trials
    if policy is None:
        return
    # ASHA is built to start early, and the adaptive policy finds its own delay.
    is_hasty = policy.delay_evaluation < 2 and policy.evaluation_interval < 5
    if is_hasty and not isinstance(policy, AshaPolicy | AdaptivePolicy):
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
