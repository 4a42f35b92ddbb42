"""W&B's sweep configuration."""

import math
import re

from sweepjob.convert.draft import Draft, Members, Pod, choose_image, metadata, total_trials
from sweepjob.convert.expressions import choice, constant, quantized, steps
from sweepjob.convert.source import Section, Source
from sweepjob.convert.wandb_command import convert_command

ORIGINS = {
    "spec.objective": "metric",
    "spec.searchSpace": "parameters",
    "spec.sampling": "method",
    "spec.earlyTermination": "early_terminate",
    "spec.limits": "run_cap",
    "spec.trial": "command",
}

_METHODS = {"bayes": "bayesian", "random": "random", "grid": "grid"}
_CONCURRENT_TRIALS = 4
_SHOWN_RUNGS, _MAX_RUNGS = 4, 100
_LISTED = ("constant", "categorical", "categorical_w_probabilities")
_ROUNDABLE = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal", "beta")
_DISTRIBUTIONS = (
    *(*_LISTED, "int_uniform", "inv_log_uniform", "inv_log_uniform_values"),
    *(*_ROUNDABLE, *(f"q_{name}" for name in _ROUNDABLE)),
)


def convert(root: Section, source: Source) -> Draft:
    if root.get("method") == "custom":
        raise root.refusal("method", "a custom search cannot be carried over: choose bayes, random or grid")
    algorithm = _METHODS[root.word("method", _METHODS)]
    if algorithm == "bayesian":
        root.note("method", "bayes becomes SweepJob's own Bayesian search, which proposes other trials")
    objective = _objective(root)
    parameters = root.section("parameters", required=True)
    names = _names(parameters)
    space = {name: _parameter(parameters.section(written, required=True), algorithm) for written, name in names.items()}
    pod = Pod(choose_image(root, "image_uri", root.text("image_uri", "") or None, source))
    pod.command, arguments, styles = convert_command(root, source.command, names, space)
    pod.env = _client_variables(root)
    root.note(
        "agents", f"limits.maxConcurrentTrials is {_CONCURRENT_TRIALS}: set it to the number of agents that you ran"
    )
    return Draft(
        metadata=metadata(root, source, "name"),
        objective=objective,
        search_space=space | {name: space[name] | {"style": style} for name, style in styles.items()},
        sampling={"algorithm": algorithm},
        early_termination=_policy(root.section("early_terminate")),
        limits={"maxTotalTrials": total_trials(root, "run_cap", algorithm), "maxConcurrentTrials": _CONCURRENT_TRIALS},
        metrics={"source": "wandb"},
        trial={"arguments": arguments, "template": pod.to_template()},
    )


def _objective(root: Section) -> Members:
    if "metrics" in root and "metric" not in root:
        raise root.refusal("metrics", "a sweep has one objective: name it as `metric`")
    if root.get("metric") is None:
        raise root.refusal("metric", "is missing, and a sweep needs one to name its best trial: add its name and goal")
    metric = root.section("metric")
    name = metric.text("name")
    if "goal" not in metric:
        metric.note("goal", "not set, so it is W&B's default, minimize")
    # W&B names the best run by its summary, which holds the last value logged.
    objective: Members = {"primaryMetric": name, "goal": metric.word("goal", ("minimize", "maximize"), "minimize")}
    objective["scoreBy"] = "last"
    if metric.get("target") is not None:
        objective["target"] = metric.number("target")
        metric.note("target", "once it is reached, running trials other than the best are cancelled")
    return objective


def _client_variables(root: Section) -> dict[str, str]:
    root.note("parameters", "reach wandb.config too. Runs are offline without a WANDB_API_KEY or a login")
    return {f"WANDB_{key.upper()}": text for key in ("project", "entity") if (text := root.text(key, ""))}


def _names(parameters: Section) -> dict[str, str]:
    """Each parameter's name in the manifest, by its name in the source."""
    names: dict[str, str] = {}
    taken = set(parameters)
    for written in parameters:
        name = names[written] = re.sub(r"[^A-Za-z0-9_./-]+", "_", written.lstrip("+~"))
        if name != written:
            if name in taken:
                raise parameters.refusal(written, "a parameter's name holds only letters, digits and _ - . /")
            taken.add(name)
            parameters.note(written, f"is called {name} in the manifest and in wandb.config, but not in the command")
    return names


def _parameter(section: Section, algorithm: str) -> Members:
    if "parameters" in section:
        group = section.section("parameters")
        members = {name: _parameter(group.section(name, required=True), algorithm) for name in group}
        return {"type": "choice", "values": [members]}
    kind = section.word("distribution", _DISTRIBUTIONS, _implied_distribution(section))
    if kind in _LISTED:
        return _listed(section)
    if kind == "int_uniform":
        return steps(section.integer("min"), section.integer("max"))
    if kind == "q_uniform" and algorithm == "grid":
        return _grid_steps(section)
    expression = _continuous(section, kind.removeprefix("q_"))
    return quantized(section, expression, section.number("q", 1)) if kind.startswith("q_") else expression


def _implied_distribution(section: Section) -> str:
    if "value" in section.members or "values" in section or "distribution" in section:
        return "categorical"
    if section.get("min") is None and section.get("max") is None:
        section.require("values")
    return "int_uniform" if all(isinstance(section.number(key), int) for key in ("min", "max")) else "uniform"


def _listed(section: Section) -> Members:
    if "value" in section.members and "values" not in section:
        return constant(section, "value", section.get("value"))
    values = section.items("values")
    weights = section.items("probabilities", [1] * len(values))
    if len(weights) != len(values):
        raise section.refusal("probabilities", f"has {len(weights)} items for {len(values)} values")
    if len({str(weight) for weight in weights if weight}) > 1:
        section.note("probabilities", "dropped: every value that was possible is now equally likely")
    return choice(section, "values", [value for value, weight in zip(values, weights, strict=True) if weight])


def _grid_steps(section: Section) -> Members:
    low, high, q = section.number("min"), section.number("max"), section.number("q", 1)
    if q > 0 and high > low and math.isclose(math.remainder(high - low, q), 0, abs_tol=q * 1e-9):
        section.note("max", f"W&B's grid stops short of {high:g}, and so does this one")
        high = float(f"{high - q:.12g}")
    return steps(low, high, q)


def _continuous(section: Section, kind: str) -> Members:
    if kind == "beta":
        if (section.number("a", 1), section.number("b", 1)) != (1, 1):
            raise section.refusal("distribution", "there is no beta distribution: use uniform, or list the values")
        return {"type": "uniform", "min": 0, "max": 1}
    if kind.endswith("normal"):
        return {"type": kind.replace("_", ""), "mu": section.number("mu", 0), "sigma": section.number("sigma", 1)}
    low, high = section.number("min"), section.number("max")
    if kind == "log_uniform":
        return {"type": "loguniform", "logMin": low, "logMax": high}
    if kind == "inv_log_uniform":
        return {"type": "loguniform", "logMin": -high, "logMax": -low}
    return {"type": "uniform" if kind == "uniform" else "loguniform", "min": low, "max": high}


def _policy(section: Section) -> Members:
    if not section.members:
        return {}
    section.word("type", ("hyperband",))
    eta = section.number("eta", 3)
    if not 1 < eta <= 100:
        raise section.refusal("eta", "must be above 1, and at most 100")
    is_endless = "max_iter" not in section or ("s" not in section and "min_iter" in section)
    theirs = _rungs_from_min(section, eta) if is_endless else _rungs_from_max(section, eta)
    first, factor = theirs[0], max(round(eta), 2)
    ours = [first * factor**power for power in range(_SHOWN_RUNGS)]
    note = f"hyperband becomes asha, which keeps the best 1 in {factor} at reports {_series(ours, is_endless=True)}"
    if not is_endless or factor != eta:
        note += f". This differs from W&B, which keeps 1 in {eta:g} at {_series(theirs, is_endless=is_endless)}"
    section.note("type", note)
    return {"type": "asha", "reductionFactor": factor, "delayEvaluation": first if first > 1 else 0}


def _rungs_from_min(section: Section, eta: float) -> list[int]:
    section.drop("max_iter", "without s it sets no bracket")
    return [int(section.integer("min_iter") * eta**power) for power in range(_SHOWN_RUNGS)]


def _rungs_from_max(section: Section, eta: float) -> list[int]:
    section.drop("min_iter", "W&B ignores it when max_iter and s are set")
    band, rungs = section.number("max_iter"), set()
    for _ in range(min(section.integer("s"), _MAX_RUNGS)):
        if (band := band / eta) >= 1:
            rungs.add(int(band))
    return sorted(rungs) or [1]


def _series(rungs: list[int], *, is_endless: bool) -> str:
    return ", ".join(map(str, rungs)) + (" and so on" if is_endless else " only")
