"""A search space as a tree. Each choice and each number reads one coordinate, its axis, of a point in the unit cube."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, Protocol

from sweepjob.api.base import Json, stored_size
from sweepjob.api.expressions import Style
from sweepjob.search.numbers import Lattice, Real
from sweepjob.values.parameters import flatten, identity, is_number, shorten

_NUMBER_BYTES = len("-1.2345678901234567e-308")
MOST_LEVELS = 256
"""A model sees a number with no more values than this as one of them, and so knows nothing beyond its ends."""
_REACH = 3

Positions = dict[int, float]


class MismatchError(ValueError):
    """A value that a node cannot give."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}" if name else problem)
        self.name = name


class Node(Protocol):
    finite: bool
    """Whether a grid can list its values."""
    count: int
    """How many values `at` lists."""
    max_bytes: int
    """The length of its longest value as JSON."""

    def draw(self, point: Sequence[float]) -> Json: ...

    def at(self, index: int) -> Json: ...

    def match(self, value: Json, name: str) -> tuple[Json, Positions]:
        """The value as a draw would give it, and the coordinates that lead to it. Raises MismatchError."""


def _show(value: Json) -> str:
    return shorten(json.dumps(value, default=str), 80)


class Origin(NamedTuple):
    """The choice or constant that lists a value."""

    path: str
    name: str
    """In the dotted form."""
    style: Style | None
    """Its own, or that of the nearest choice around it."""


class Fixed:
    """One value, which may be a list or a map."""

    finite = True
    count = 1

    def __init__(self, value: Json, origin: Origin) -> None:
        self.value = value
        self.origin = origin
        self.identity = identity(value)
        self._json = json.dumps(value)
        self.max_bytes = stored_size(value)

    def draw(self, point: Sequence[float]) -> Json:
        return self.at(0)

    def at(self, index: int) -> Json:
        # Each set gets its own copy, which a training function is free to change.
        return json.loads(self._json) if isinstance(self.value, dict | list) else self.value

    def match(self, value: Json, name: str) -> tuple[Json, Positions]:
        if identity(value) != self.identity:
            raise MismatchError(name, f"{_show(value)} is not its value, {_show(self.value)}")
        return self.at(0), {}


class Number:
    """A numeric expression."""

    max_bytes = _NUMBER_BYTES

    def __init__(self, axis: int, values: Real | Lattice) -> None:
        self.axis = axis
        self.values = values
        self.finite = values.finite
        self.count = values.count

    def draw(self, point: Sequence[float]) -> Json:
        return self.values.draw(point[self.axis])

    def at(self, index: int) -> Json:
        return self.values.at(index)

    def match(self, value: Json, name: str) -> tuple[Json, Positions]:
        try:
            number = self.values.normalize(value)
        except ValueError as error:
            raise MismatchError(name, str(error)) from None
        return number, {self.axis: self.values.distribution.position(number)}

    def extend(self, value: Json) -> float | None:
        """The coordinate of a number that is not one of its own, on a scale that goes on past both ends."""
        distribution = self.values.distribution
        if not is_number(value) or distribution.normal or self.count == 1 or (distribution.log_scaled and value <= 0):
            return None
        position, reach = distribution.extended_position(value), _REACH if self.count > MOST_LEVELS else 0
        return position if -reach <= position <= 1 + reach else None


class Group:
    """A map with at least one expression in it, or the whole space."""

    def __init__(self, members: Mapping[str, Node]) -> None:
        self.members = members
        self.finite = all(member.finite for member in members.values())
        self.count = math.prod(member.count for member in members.values())
        self.max_bytes = 1 + sum(len(f'"{name}": , ') + member.max_bytes for name, member in members.items())

    def draw(self, point: Sequence[float]) -> Json:
        return {name: member.draw(point) for name, member in self.members.items()}

    def at(self, index: int) -> Json:
        values = dict.fromkeys(self.members)
        for name in reversed(values):
            index, digit = divmod(index, self.members[name].count)
            values[name] = self.members[name].at(digit)
        return values

    def match(self, value: Json, name: str) -> tuple[Json, Positions]:
        if not isinstance(value, dict):
            raise MismatchError(name, f"{_show(value)} is not a map")
        prefix = f"{name}." if name else ""
        for given in value:
            if given not in self.members and value[given] is not None:
                raise MismatchError(f"{prefix}{given}", "the search space has no such parameter")
        values, positions = {}, {}
        for inner, member in self.members.items():
            try:
                values[inner], found = member.match(value.get(inner), prefix + inner)
            except MismatchError:
                if inner in value:
                    raise
                raise MismatchError(prefix + inner, "it needs a value") from None
            positions.update(found)
        return values, positions


class Options:
    """A choice. Each option has an equal share of its axis."""

    def __init__(self, axis: int, options: Sequence[Node]) -> None:
        self.axis = axis
        self.options = options
        self.finite = all(option.finite for option in options)
        self._starts = [0, *accumulate(option.count for option in options)]
        self.count = self._starts[-1]
        self.max_bytes = max(option.max_bytes for option in options)
        self._fixed = {option.identity: index for index, option in enumerate(options) if isinstance(option, Fixed)}
        self._groups = {index: option for index, option in enumerate(options) if isinstance(option, Group)}

    def option(self, coordinate: float) -> Node:
        return self.options[min(int(coordinate * len(self.options)), len(self.options) - 1)]

    def draw(self, point: Sequence[float]) -> Json:
        return self.option(point[self.axis]).draw(point)

    def at(self, index: int) -> Json:
        chosen = bisect_right(self._starts, index) - 1
        return self.options[chosen].at(index - self._starts[chosen])

    def match(self, value: Json, name: str) -> tuple[Json, Positions]:
        fixed = self._fixed.get(identity(value))
        closest = MismatchError(name, f"{_show(value)} is not among its choices")
        for index in self._groups if fixed is None else [fixed]:
            try:
                matched, positions = self.options[index].match(value, name)
            except MismatchError as error:
                if isinstance(value, dict) and _constants_agree(self._groups[index], value):
                    closest = error
            else:
                return matched, {**positions, self.axis: (index + 0.5) / len(self.options)}
        raise closest


def _constants_agree(group: Group, value: Mapping[str, Json]) -> bool:
    """Whether the value was meant as this option, going by members such as `name: adam`."""
    fixed = ((name, member) for name, member in group.members.items() if isinstance(member, Fixed))
    return all(identity(value.get(name)) == member.identity for name, member in fixed)


class Listed(NamedTuple):
    name: str
    """In the dotted form."""
    value: Json
    origin: Origin


def listed(node: Node, name: str = "", chosen: Positions | None = None) -> Iterator[Listed]:
    """Those of every branch, or only of the chosen one where a choice has one."""
    match node:
        case Fixed():
            yield from (Listed(leaf, value, node.origin) for leaf, value in flatten({name: node.value}).items())
        case Group():
            for inner, member in node.members.items():
                yield from listed(member, f"{name}.{inner}" if name else inner, chosen)
        case Options():
            for option in [node.option(chosen[node.axis])] if chosen and node.axis in chosen else node.options:
                yield from listed(option, name, chosen)
