"""The CEL rules that make `kubectl apply` refuse what the models' validators refuse, and edits that are not allowed."""

from collections.abc import Collection

from hack.generate.structural import RULES, Schema, rule
from sweepjob.api.expressions import PARAMETER_NAME_PATTERN
from sweepjob.api.outputs import ONE_PLACE, PATH_ADVICE
from sweepjob.api.retry import INDEX_PATTERN
from sweepjob.api.spec import (
    ANNOTATION_NEEDS_JOBS,
    ANOTHER_SWEEP,
    MAX_TRIALS_EACH,
    NODES_NEED_JOBS,
    SOURCE_OF_FIELD,
    TIMEOUTS,
    TRIALS_EACH_ADVICE,
)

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
            "has endless values, which a grid cannot list: use choice, steps, randint, quniform or qloguniform",
            unless="self.sampling.algorithm != 'grid'",
        )
        | {"fieldPath": ".searchSpace"},
        rule("!has(self.workers) || self.trial.nodes == 1", NODES_NEED_JOBS, "workers"),
        rule("!has(self.workers) || self.metrics.channel == 'http'", ANNOTATION_NEEDS_JOBS, "workers"),
        rule("self.cancel || !oldSelf.cancel", "a cancelled sweep cannot be continued: make a new one", "cancel"),
    ],
    "spec.searchSpace": [
        _naming_the_first("self", _BAD_NAME, "has a bad name: use up to 63 letters, digits and _ - . /"),
        rule("oldSelf.exists(name, name in self)", ANOTHER_SWEEP),
    ],
    "spec.retry.trials": [
        rule(f"self.all(index, index.matches(r'{INDEX_PATTERN}'))", 'name each trial by its index, as in {"3": 1}'),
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
        for field in TIMEOUTS
    ],
    "spec.metrics": [
        rule(f"!has(self.{field}) || self.source == '{source}'", f"{field} needs source: {source}", field)
        for field, source in SOURCE_OF_FIELD.items()
    ],
    "spec.trial": [
        rule(
            "!has(self.container) || self.template.spec.containers.exists(each, each.name == self.container)",
            "the template has no container of this name: give the name of the one that trains",
            "container",
        ),
    ],
    "spec.trial.outputs": [
        rule("[has(self.claimName), has(self.uri), has(self.size)].filter(given, given).size() <= 1", ONE_PLACE),
        rule(
            r"!has(self.paths) || !self.paths.exists(path, path.matches(r'^/|(^|/)\.\.(/|$)|^(\./*)*$'))",
            PATH_ADVICE,
            "paths",
        ),
    ],
    "spec.workers.trialsEach": [
        rule(f"type(self) == int ? self >= 1 && self <= {MAX_TRIALS_EACH} : self == 'auto'", TRIALS_EACH_ADVICE),
    ],
    "spec.warmStart": [rule("has(self.parents) != has(self.selector)", "give exactly one of parents and selector")],
}


def forbid_edits(schema: Schema, editable: Collection[str], advice: str, prefix: str = "") -> None:
    """Adds rules that fix every field below `schema`, except at the `editable` paths.

    They compare field by field, since whole objects differ when one has a null where the other has nothing.
    """
    rules = schema.setdefault(RULES, [])
    for name, field in schema["properties"].items():
        if prefix + name in editable:
            continue
        new, old = f"self.{name}", f"oldSelf.{name}"
        if "properties" in field:
            forbid_edits(field, editable, advice, f"{prefix}{name}.")
            unchanged = f"has({new}) == has({old})"
        else:
            unchanged = f"has({new}) ? has({old}) && {new} == {old} : !has({old})"
        rules.append(rule(unchanged, advice, name))
