"""Katib's Experiment, version v1beta1."""

import math

from sweepjob.convert.draft import Draft, Members, total_trials
from sweepjob.convert.expressions import choice, quantized, steps
from sweepjob.convert.katib_trial import convert_trial
from sweepjob.convert.source import Section, Source
from sweepjob.values.parameters import format_value
from sweepjob.values.scalars import read_scalar

ORIGINS = {
    "spec.searchSpace": "spec.parameters",
    "spec.sampling": "spec.algorithm",
    "spec.earlyTermination": "spec.earlyStopping",
    "spec.limits": "spec",
    "spec.metrics": "spec.metricsCollectorSpec",
    "spec.trial": "spec.trialTemplate",
}

_SAME = ("random", "grid", "sobol")
_MODEL_BASED = ("bayesianoptimization", "tpe", "multivariate-tpe", "cmaes")
_UNSUPPORTED = {
    "pbt": "population-based training changes a trial's parameters as it runs",
    "darts": "it searches architectures within one trial",
    "enas": "it searches architectures, not parameters",
}
_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def convert(root: Section, source: Source) -> Draft:
    root.skip("kind", "status")
    if (version := root.text("apiVersion")) != "kubeflow.org/v1beta1":
        raise root.refusal("apiVersion", f"{version} is not read: only kubeflow.org/v1beta1 is")
    spec = root.section("spec", required=True)
    algorithm = spec.section("algorithm", required=True)
    name, settings = _algorithm_name(algorithm), _settings(algorithm)
    space = _search_space(spec, name)
    sampling = _sampling(algorithm, name, settings)
    policy = _median(spec.section("earlyStopping"))
    if name == "hyperband":
        if policy:
            raise spec.refusal("earlyStopping", "a sweep has one policy, and hyperband is one already")
        policy = _hyperband(algorithm, settings, space)
    for setting in settings.rest():
        settings.note(setting, "dropped: SweepJob's algorithms need no tuning")
    if spec.text("resumePolicy", "Never") != "Never":
        spec.drop("resumePolicy", "raising limits.maxTotalTrials continues any sweep")
    names = _metadata(root.section("metadata", required=True))
    trial = convert_trial(spec, space, names["namespace"], source)
    return Draft(
        metadata=names,
        objective=_objective(spec.section("objective", required=True)),
        search_space=space,
        sampling=sampling,
        early_termination=policy,
        limits=_limits(spec, sampling["algorithm"]) | {"trialTimeout": trial.timeout},
        metrics=trial.metrics,
        trial=trial.settings,
    )


def _metadata(section: Section) -> Members:
    section.skip(*_SERVER_METADATA)
    annotations = section.section("annotations")
    annotations.skip(_LAST_APPLIED)
    return {
        "name": section.text("name", section.text("generateName", "").rstrip("-") or None),
        "namespace": section.get("namespace"),
        "labels": section.get("labels"),
        "annotations": annotations.rest(),
    }


def _objective(section: Section) -> Members:
    metric, goal = section.text("objectiveMetricName"), section.word("type", ("maximize", "minimize"))
    objective: Members = {"primaryMetric": metric, "goal": goal}
    for strategy in section.sections("metricStrategies"):
        value = strategy.word("value", ("min", "max", "latest"))
        if strategy.text("name") != metric:
            strategy.note("", "dropped: only the primary metric is scored")
        elif value == "latest":
            objective["scoreBy"] = "last"
        elif not goal.startswith(value):
            raise strategy.refusal(
                "value", f"{value} scores a trial by its worst value; SweepJob uses its best or last"
            )
    section.drop("additionalMetricNames", "other metrics need not be listed")
    if section.get("goal") is not None:
        objective["target"] = section.number("goal")
        section.note("goal", "becomes target: once it is reached, running trials other than the best are cancelled")
    return objective


def _algorithm_name(algorithm: Section) -> str:
    name = algorithm.word("algorithmName", (*_SAME, *_MODEL_BASED, "hyperband", *_UNSUPPORTED))
    if name in _UNSUPPORTED:
        raise algorithm.refusal("algorithmName", f"{name} cannot be carried over: {_UNSUPPORTED[name]}")
    return name


def _settings(algorithm: Section) -> Section:
    settings = {each.text("name"): each.get("value") for each in algorithm.sections("algorithmSettings")}
    return algorithm.child("algorithmSettings", settings)


def _sampling(algorithm: Section, name: str, settings: Section) -> Members:
    if name in _MODEL_BASED:
        algorithm.note("algorithmName", f"{name} becomes SweepJob's own Bayesian search, which proposes other trials")
    key = "seed" if "seed" in settings else "random_state"
    seed = settings.optional_integer(key)
    if seed is not None:
        settings.note(key, "becomes the seed, which draws other trials than it does in Katib")
    return {"algorithm": "bayesian" if name in _MODEL_BASED else name if name in _SAME else "random", "seed": seed}


def _hyperband(algorithm: Section, settings: Section, space: Members) -> Members:
    resource, budget = settings.text("resource_name"), settings.number("r_l")
    if resource not in space:
        raise settings.refusal("resource_name", f"{resource} is not one of the parameters")
    space[resource] = {"type": "constant", "value": budget}
    algorithm.note(
        "algorithmName",
        f"hyperband becomes random search with asha: every trial gets {resource}={budget:g}, and losers are stopped "
        f"on the way. The script must report the metric as it trains",
    )
    return {"type": "asha", "reductionFactor": max(round(settings.number("eta", 3)), 2)}


def _median(section: Section) -> Members:
    if not section.members:
        return {}
    section.word("algorithmName", ("medianstop",))
    settings = _settings(section)
    others, start = settings.integer("min_trials_required", 3), settings.integer("start_step", 4)
    section.note(
        "algorithmName",
        f"medianstop becomes median, which compares trials at the same report, running ones included. "
        f"minTrials is {others + 1}, as it counts the trial itself",
    )
    return {"type": "median", "delayEvaluation": start, "minTrials": others + 1}


def _limits(spec: Section, algorithm: str) -> Members:
    failures = spec.optional_integer("maxFailedTrialCount")
    if failures:
        failures -= 1
        spec.note("maxFailedTrialCount", f"maxFailedTrials is {failures}: it counts the failures that are tolerated")
    return {
        "maxTotalTrials": total_trials(spec, "maxTrialCount", algorithm),
        "maxConcurrentTrials": spec.integer("parallelTrialCount", 3),
        "maxFailedTrials": failures,
    }


def _search_space(spec: Section, algorithm: str) -> Members:
    spec.require("parameters")
    space: Members = {}
    for parameter in spec.sections("parameters"):
        if (name := parameter.text("name")) in space:
            raise parameter.refusal("name", f"{name} is the name of two parameters")
        kind = parameter.word("parameterType", ("double", "int", "discrete", "categorical"))
        feasible = parameter.section("feasibleSpace", required=True)
        space[name] = _range(feasible, kind, algorithm) if kind in ("double", "int") else _listed(feasible, kind)
    return space


def _listed(section: Section, kind: str) -> Members:
    """Katib's values are text. Discrete ones become numbers, which have an order, if they print the same."""
    section.skip("distribution")
    texts = [format_value(value) for value in section.items("list")]
    numbers = [read_scalar(text) for text in texts]
    types = {type(number) for number in numbers}
    is_numeric = types == {int} or (types == {float} and any(number % 1 for number in numbers))
    is_same = kind == "discrete" and is_numeric and list(map(str, numbers)) == texts
    return choice(section, "list", numbers if is_same else texts)


def _range(section: Section, kind: str, algorithm: str) -> Members:
    read = section.integer if kind == "int" else section.number
    low, high = read("min"), read("max")
    step = read("step") if section.get("step") not in (None, "") else 1 if kind == "int" else None
    distribution = section.word("distribution", ("uniform", "logUniform", "normal", "logNormal"), "uniform")
    if algorithm == "grid" and distribution != "uniform":
        section.drop("distribution", "a grid takes every step, in Katib too")
    if algorithm == "grid" or distribution == "uniform":
        return {"type": "uniform", "min": low, "max": high} if step is None else steps(low, high, step)
    if distribution != "normal" and min(low, high) <= 0:
        raise section.refusal("", f"min and max must be above 0 for {distribution}")
    expression: Members = {"type": "loguniform", "min": low, "max": high}
    if distribution != "logUniform":
        low, high = (low, high) if distribution == "normal" else (math.log(low), math.log(high))
        mu, sigma = (float(f"{number:.12g}") for number in ((low + high) / 2, (high - low) / 6))
        expression = {"type": distribution.lower(), "mu": mu, "sigma": sigma}
        section.note("distribution", "min and max lie three sigma from mu, and as in Katib a draw may pass them")
    return expression if step is None else quantized(section, expression, step)
