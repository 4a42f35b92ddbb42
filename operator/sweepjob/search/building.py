"""Builds a search space's tree from its expressions, and refuses what the manifest's schema cannot see."""

import re
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import cast, get_args

from pydantic import ValidationError

from sweepjob.api.base import Json, SpecModel
from sweepjob.api.expressions import PARAMETER_NAME_PATTERN, Choice, Constant, Expression, Style
from sweepjob.errors import ManifestError
from sweepjob.explaining import explain
from sweepjob.search.nodes import Fixed, Group, Node, Number, Options, Origin
from sweepjob.search.numbers import number_range
from sweepjob.values.parameters import identity, is_number
from sweepjob.values.scalars import stored_number

PATH = "spec.searchSpace"
MAX_DEPTH = 16
MAX_AXES = 500
MAX_VALUES = 50_000
MAX_SET_BYTES = 4096

_TYPES: dict[str, type[SpecModel]] = {
    model.model_fields["type"].default: model for model in get_args(get_args(Expression)[0])
}


class Builder:
    """Builds one tree. Axes are numbered in the order of the sorted names, so key order never matters."""

    def __init__(self) -> None:
        self.axes = 0
        self.expressions: dict[str, Expression] = {}
        self._values = 0

    def build(self, search_space: Mapping[str, Expression]) -> Group:
        members = {}
        for name, expression in sorted(search_space.items()):
            path = f"{PATH}.{name}"
            if isinstance(expression, Choice):
                expression = expression.model_copy(update={"values": self._stored(expression.values, f"{path}.values")})
            elif isinstance(expression, Constant):
                self._count([expression.value])
                expression = expression.model_copy(update={"value": self._stored(expression.value, f"{path}.value")})
            members[name] = self._expression(expression, path, name, None)
        root = Group(members)
        if root.max_bytes >= MAX_SET_BYTES:
            largest = max(members, key=lambda name: members[name].max_bytes)
            advice = f"one set of parameters could take {root.max_bytes:,} bytes, and must stay under {MAX_SET_BYTES:,}"
            raise ManifestError((f"{PATH}.{largest}", f"{advice}: keep large values in a file, and choose its name"))
        return root

    def _stored(self, value: Json, path: str, depth: int = 0, *, in_map: bool = False) -> Json:
        """The value as it would come back from the cluster: keys sorted, null members gone, 1.0 as 1."""
        if depth > MAX_DEPTH:
            raise ManifestError((path, f"it is nested more than {MAX_DEPTH} lists and maps deep: flatten it"))
        if isinstance(value, list | tuple):
            self._count(value)
            return [self._stored(item, f"{path}[{index}]", depth + 1) for index, item in enumerate(value)]
        if isinstance(value, dict):
            if not all(isinstance(name, str) for name in value):
                raise ManifestError((path, "a map's keys must be text: put them in quotes"))
            # A nested expression's type and bounds are not values that it lists.
            self._count([value.get("value", [])] if in_map and _is_expression(value) else value.values())
            members = {
                name: self._stored(value[name], f"{path}.{name}", depth + 1, in_map=True) for name in sorted(value)
            }
            return {name: member for name, member in members.items() if member is not None}
        return _stored_scalar(value, path)

    def _count(self, members: Iterable[Json]) -> None:
        """A list or map counts as its members do."""
        self._values += sum(not isinstance(member, list | tuple | dict) for member in members)
        if self._values > MAX_VALUES:
            raise ManifestError((PATH, f"it lists more than {MAX_VALUES:,} values: use ranges such as type: steps"))

    def _expression(self, expression: Expression, path: str, name: str, style: Style | None) -> Node:
        self.expressions[path] = expression
        if isinstance(expression, Constant):
            return _fixed(expression.value, f"{path}.value", Origin(path, name, expression.style or style))
        axis, self.axes = self.axes, self.axes + 1
        if self.axes > MAX_AXES:
            raise ManifestError((path, f"a search space holds at most {MAX_AXES} expressions: split the sweep"))
        if isinstance(expression, Choice):
            return Options(axis, self._options(expression.values, Origin(path, name, expression.style or style)))
        try:
            return Number(axis, number_range(expression))
        except ValueError as error:
            raise ManifestError((path, str(error))) from None

    def _options(self, values: list[Json], origin: Origin) -> list[Node]:
        fractional = any(isinstance(value, float) for value in values)
        options: dict[Hashable, Node] = {}
        for index, value in enumerate(values):
            if identity(value) not in options:  # No set runs twice, so a repeat adds nothing.
                typed = float(value) if fractional and is_number(value) else value
                options[identity(value)] = self._literal(typed, f"{origin.path}.values[{index}]", origin.name, origin)
        return list(options.values())

    def _literal(self, value: Json, path: str, name: str, origin: Origin) -> Node:
        if not _holds_expression(value):
            return _fixed(value, path, origin)
        members = {}
        for key, member in value.items():
            inner = _member_path(path, key)
            if _is_expression(member):
                members[key] = self._expression(_parse(member, inner), inner, f"{name}.{key}", origin.style)
            else:
                members[key] = self._literal(member, inner, f"{name}.{key}", origin)
        return Group(members)


def _stored_scalar(value: Json, path: str) -> Json:
    if is_number(value):
        if not abs(value) <= sys.float_info.max:
            raise ManifestError((path, "a number must be finite; to pass infinity or NaN as text, put it in quotes"))
        return stored_number(value)
    if isinstance(value, str) and "\0" in value:
        raise ManifestError((path, "a program's arguments cannot hold the NUL character: remove it"))
    if value is None or isinstance(value, str | bool):
        return value
    raise ManifestError((path, f"a {type(value).__name__} is not a number, text, boolean, null, list or map"))


def _is_expression(member: Json) -> bool:
    return isinstance(member, dict) and "type" in member


def _holds_expression(value: Json) -> bool:
    return isinstance(value, dict) and any(_is_expression(item) or _holds_expression(item) for item in value.values())


def _member_path(path: str, name: str) -> str:
    if not re.fullmatch(PARAMETER_NAME_PATTERN, name):
        raise ManifestError((path, f"the name {name!r:.70} must be 1 to 63 letters, digits and _ - . /"))
    return f"{path}.{name}"


def _fixed(value: Json, path: str, origin: Origin) -> Fixed:
    _check_names(value, path)
    return Fixed(value, origin)


def _check_names(value: Json, path: str) -> None:
    """A map's keys become parts of flags, so the rule for parameter names holds for them too."""
    if isinstance(value, dict):
        for name, member in value.items():
            _check_names(member, _member_path(path, name))


def _parse(data: dict[str, Json], path: str) -> Expression:
    model = _TYPES.get(str(data["type"]))
    if model is None:
        advice = f"use one of {', '.join(_TYPES)}; to pass this map as it is, write {{type: constant, value: ...}}"
        raise ManifestError((f"{path}.type", f"{data['type']!r:.70} is no type of expression: {advice}"))
    try:
        return cast(Expression, model.model_validate(data, by_name=False))
    except ValidationError as error:
        raise ManifestError(*explain(error, model, path)) from None
