"""Rewrites pydantic's errors in the manifest's own terms: the field's path, what is wrong, and the fix."""

import difflib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sweepjob.errors import MAX_PROBLEMS, Problem
from sweepjob.values import Json
from sweepjob.values.parameters import shorten
from sweepjob.values.scalars import read_scalar

_MAX_SHOWN_LENGTH = 60

# What other tools call the same things, in the form that `bare` gives.
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "min": "minvalue low lower",
        "max": "maxvalue high upper",
        "values": "choices options list",
        "choice": "categorical discrete",
        "steps": "int integer intuniform range",
        "uniform": "float double",
        "loguniform": "loguniformvalues log",
        "maximize": "max",
        "minimize": "min",
        "goal": "direction mode type",
        "bayesian": "bayes tpe bayesianoptimization",
        "asha": "hyperband",
        "median": "medianstopping medianstop",
        "truncation": "truncationselection",
        "primaryMetric": "metric name objectivemetricname",
        "searchSpace": "parameters",
        "sampling": "samplingalgorithm algorithm",
        "earlyTermination": "earlystopping earlyterminate",
        "maxTotalTrials": "maxtrials maxtrialcount trials",
        "maxConcurrentTrials": "paralleltrialcount parallelism concurrency",
        "excludeFinishedTrials": "excludefinishedjobs",
    }.items()
    for synonym in synonyms.split()
}
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a map",
    "model_type": "a map",
    "model_attributes_type": "a map with a `type`",
    "greater_than": "above {gt:g}",
    "greater_than_equal": "at least {ge:,.0f}",
    "less_than_equal": "at most {le:,.0f}",
}


def explain(error: ValidationError, model: type[BaseModel], within: str = "") -> list[Problem]:
    details = error.errors(include_url=False)
    problems: dict[str, str] = {}
    misspelt = set()
    # A misspelt field is also reported as missing, so unknown fields go first and account for those.
    for detail in sorted(details, key=lambda detail: detail["type"] != "extra_forbidden")[:MAX_PROBLEMS]:
        place = _locate(model, detail["loc"])
        if detail["type"] == "extra_forbidden":
            *parent, name = detail["loc"]
            misspelt.add((*parent, closest(str(name), place.siblings)))
            problems[place.path] = _misplaced(str(name), place, model)
        elif detail["type"].startswith("union_tag"):
            problems[f"{place.path}.type"] = _bad_type(detail["input"], _variants(place.annotation))
        elif detail["type"] != "missing" or detail["loc"] not in misspelt:
            problems.setdefault(place.path, _advice(detail, place))
    more = [("", f"and {len(details) - MAX_PROBLEMS} more problems")] if len(details) > MAX_PROBLEMS else []
    return [(".".join(filter(None, (within, path))), advice) for path, advice in (*problems.items(), *more)]


def closest(word: str, known: Collection[str]) -> str | None:
    """The known word that was probably meant: in other letter case, under another tool's name, or misspelt."""
    by_bare = {bare(each): each for each in known}
    wanted = bare(word[:_MAX_SHOWN_LENGTH])
    if wanted not in by_bare and _SYNONYMS.get(wanted) in known:
        return _SYNONYMS[wanted]
    return next((by_bare[match] for match in difflib.get_close_matches(wanted, by_bare, n=1, cutoff=0.7)), None)


def unknown_field(name: str, known: Collection[str]) -> str:
    if "\N{NO-BREAK SPACE}" in name:
        return "holds a no-break space, as text copied from a web page may: replace it with a space"
    if meant := closest(name, known):
        return f"unknown field: did you mean {meant}?"
    return f"unknown field: the fields here are {', '.join(known)}"


def not_one_of(value: Json, allowed: Collection[str]) -> str:
    if meant := closest(str(value), allowed):
        return f"{show(value)} is not known: did you mean {meant}?"
    return f"must be {_either(allowed)}, not {show(value)}"


def show(value: Json) -> str:
    """A value as an error quotes it."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a map"
    return shorten(json.dumps(value, ensure_ascii=False, default=repr), _MAX_SHOWN_LENGTH)


def bare(word: str) -> str:
    return re.sub(r"[-_\s]", "", word).lower()


def _either(words: Collection[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


@dataclass
class _Place:
    path: str
    annotation: Any
    siblings: Collection[str] = ()


def _locate(model: type[BaseModel], location: tuple[int | str, ...]) -> _Place:
    """Follows pydantic's location through the models, which tells its union tags from the user's keys."""
    place = _Place("", model)
    for step in location:
        if step == "[key]":
            break
        if variants := _variants(place.annotation):
            place.annotation = variants.get(str(step))
            continue
        path = f"{place.path}[{step}]" if isinstance(step, int) else f"{place.path}.{step}".removeprefix(".")
        if fields := _fields(place.annotation):
            place = _Place(path, fields.get(str(step)), fields)
        else:
            place = _Place(path, (None, *get_args(_options(place.annotation)[0]))[-1])
    return place


def _options(annotation: Any) -> list[Any]:
    """The types that an annotation allows, other than None."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for each in get_args(annotation) if each is not NoneType for option in _options(each)]
    return [annotation]


def _fields(annotation: Any) -> dict[str, Any]:
    model, *others = _options(annotation)
    if others or not hasattr(model, "model_fields"):
        return {}
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _variants(annotation: Any) -> dict[str, Any]:
    options = _options(annotation)
    return {model.model_fields["type"].default: model for model in options} if len(options) > 1 else {}


def _all_paths(annotation: Any, prefix: str = "") -> Iterator[str]:
    for option in _options(annotation):
        for name, member in _fields(option).items():
            if name != "status":
                yield prefix + name
                yield from _all_paths(member, f"{prefix}{name}.")


def _misplaced(name: str, place: _Place, model: type[BaseModel]) -> str:
    homes = {path for path in _all_paths(model) if bare(path.rpartition(".")[2]) == bare(name)}
    if name == "containers":
        return "belongs at spec.trial.template.spec.containers: check the indentation"
    if place.path in homes:
        return f"belongs to another type: the fields here are {', '.join(place.siblings)}"
    means_a_sibling = bare(name) in map(bare, place.siblings) or _SYNONYMS.get(bare(name)) in place.siblings
    if len(homes) == 1 and not means_a_sibling:
        return f"belongs at {homes.pop()}"
    return unknown_field(name, place.siblings)


def _bad_type(members: Json, types: Collection[str]) -> str:
    if not isinstance(members, dict):
        return f"must be {_either(types)}"
    if "type" in members:
        return not_one_of(members["type"], types)
    if written := closest("type", [str(key) for key in members]):
        return f"is missing: write `type`, not `{written}`"
    if "values" in members and "choice" in types:
        return "is missing: add `type: choice`"
    return f"is missing: add one of {_either(types)}"


def _advice(detail: ErrorDetails, place: _Place) -> str:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    allowed = get_args(place.annotation) if get_origin(place.annotation) is Literal else ()
    if kind == "missing":
        return f"is missing: set it to {_either(allowed)}" if allowed else "is missing, and is required"
    if kind == "literal_error":
        return not_one_of(value, allowed)
    if kind in _EXPECTED:
        return f"must be {_EXPECTED[kind].format(**context)}, not {show(value)}{_type_hint(kind, value, place)}"
    if kind.endswith("too_short"):
        return "must not be empty"
    if kind.endswith("too_long"):
        return f"may hold at most {context['max_length']:,} {'characters' if isinstance(value, str) else 'items'}"
    if kind == "string_pattern_mismatch":
        return _bad_text(value, context["pattern"])
    return detail["msg"].removeprefix("Value error, ")


def _type_hint(kind: str, value: Json, place: _Place) -> str:
    if kind == "string_type" and isinstance(value, int | float):
        return ": put quotes around it"
    if kind in ("int_type", "float_type", "bool_type") and isinstance(value, str) and read_scalar(value) != value:
        return ": remove the quotes"
    if "choice" in _variants(place.annotation):
        return ": write {type: choice, values: [...]} or {type: constant, value: ...}"
    if kind == "model_type":
        return f": its fields are {', '.join(_fields(place.annotation))}"
    return ""


def _bad_text(text: str, pattern: str) -> str:
    if "http" in pattern:
        return f"must start with http:// or https://, unlike {show(text)}"
    if "A-Z" in pattern:
        return "a parameter's name holds 1 to 63 letters, digits and _ - . /"
    return f"{show(text)} is not a Kubernetes name: use lower-case letters and digits, with - or . between them"
