"""The CEL rules that make `kubectl apply` refuse what the models' validators refuse, and edits that are not allowed."""

from hack.generate.structural import Schema, listed, rule
from sweepjob.api.expressions import PARAMETER_NAME_PATTERN

_LOGARITHMIC = "self.type in ['loguniform', 'qloguniform']"
_INFINITE = (
    "self.searchSpace[name].type in ['uniform', 'loguniform', 'normal', 'lognormal', 'qnormal', 'qlognormal']"
    " && !(has(self.searchSpace[name].min) && self.searchSpace[name].?min == self.searchSpace[name].?max)"
    " && !(has(self.searchSpace[name].logMin) && self.searchSpace[name].?logMin == self.searchSpace[name].?logMax)"
)
_BAD_NAME = f"!name.matches(r'{PARAMETER_NAME_PATTERN}')"


def _naming_the_first(collection: str, is_bad: str, advice: str, *, unless: str = "false") -> Schema:
    """A rule against bad keys of a map, whose message names one of them."""
    first = f"{collection}.filter(name, {is_bad})[0]"
    return {
        "rule": f"{unless} || !{collection}.exists(name, {is_bad})".removeprefix("false || "),
        "message": f"a parameter {advice}",
        "messageExpression": f"'parameter %s {advice}'.format([{first}])",
    }


# By the path of the object that a rule is about; `*` stands for each value of a map.
SWEEP_RULES: dict[str, list[Schema]] = {
    "": [rule("size(self.metadata.name) <= 63", "metadata.name is longer than 63 characters: shorten it")],
    "spec": [
        rule(
            "has(self.limits.maxTotalTrials) || self.sampling.algorithm == 'grid'",
            "limits.maxTotalTrials is required unless sampling.algorithm is grid",
            "limits.maxTotalTrials",
        ),
        _naming_the_first(
            "self.searchSpace",
            _INFINITE,
            "has endless values, which a grid cannot list: use choice, steps, randint or quniform",
            unless="self.sampling.algorithm != 'grid'",
        )
        | {"fieldPath": ".searchSpace"},
        rule("self.cancel || !oldSelf.cancel", "a cancelled sweep cannot be continued: make a new one", "cancel"),
    ],
    "spec.searchSpace": [
        _naming_the_first("self", _BAD_NAME, "has a bad name: use up to 63 letters, digits and _ - . /"),
    ],
    "spec.searchSpace.*": [
        rule("!has(self.min) || !has(self.max) || self.min <= self.max", "min is above max: swap them", "min"),
        rule(
            "!has(self.logMin) || !has(self.logMax) || self.logMin <= self.logMax",
            "logMin is above logMax: swap them",
            "logMin",
        ),
        rule(
            f"!({_LOGARITHMIC}) || has(self.min) == has(self.max) && has(self.logMin) == has(self.logMax)"
            " && has(self.min) != has(self.logMin)",
            "give either min and max, or logMin and logMax",
        ),
        rule(
            f"!({_LOGARITHMIC}) || !has(self.min) || self.min > 0.0",
            "min must be above 0; if these are exponents, call them logMin and logMax",
            "min",
        ),
    ],
    "spec.earlyTermination": [
        rule(
            "self.type != 'bandit' || has(self.slackFactor) != has(self.slackAmount)",
            "give exactly one of slackFactor and slackAmount",
        ),
    ],
    "spec.limits": [
        rule(
            f"!has(self.{field}) || self.{field}.matches('[1-9]')",
            f"{field} must be longer than 0; leave it out for no limit",
            field,
        )
        for field in ("timeout", "trialTimeout")
    ],
    "spec.metrics": [
        rule(f"!has(self.{field}) || self.source == '{source}'", f"{field} needs source: {source}", field)
        for field, source in (("patterns", "stdout"), ("path", "tensorboard"), ("forwardTo", "mlflow"))
    ],
    "spec.trial": [
        rule(
            "!has(self.container) || self.template.spec.containers.exists(each, each.name == self.container)",
            "the template has no container of this name: give the name of the one that trains",
            "container",
        ),
    ],
    "spec.warmStart": [rule("has(self.parents) != has(self.selector)", "give exactly one of parents and selector")],
}


def immutability_rules(spec: Schema, editable: tuple[str, ...], otherwise: str) -> list[Schema]:
    """A rule for each field of `spec` that is not, and does not hold, one of the `editable` paths."""
    advice = f"cannot be edited (only {listed(editable, 'and')} can): {otherwise}"
    return [rule(_unchanged(path), f"{path} {advice}", path) for path in _fixed_paths(spec, editable, "")]


def _unchanged(path: str) -> str:
    # Comparing optionals would be shorter, but the API server cannot bound its cost.
    return f"has(self.{path}) ? has(oldSelf.{path}) && self.{path} == oldSelf.{path} : !has(oldSelf.{path})"


def _fixed_paths(schema: Schema, editable: tuple[str, ...], prefix: str) -> list[str]:
    paths = []
    for name, field in schema["properties"].items():
        path = prefix + name
        if any(each.startswith(f"{path}.") for each in editable):
            paths += _fixed_paths(field, editable, f"{path}.")
        elif path not in editable:
            paths.append(path)
    return paths
