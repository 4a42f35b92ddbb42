"""Turns points of the unit cube into vectors whose distances say how alike two sets of parameters are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweepjob.search.model import Array
from sweepjob.search.nodes import MOST_LEVELS, Fixed, Group, Node, Number, Options
from sweepjob.search.noise import random_bytes
from sweepjob.search.space import Space
from sweepjob.values.parameters import is_number

_MOST_COLUMNS = 16


class _Axis(NamedTuple):
    number: int
    condition: tuple[int, int] | None
    """The axis of a choice, and the option of it, that this axis depends on."""
    edges: Array | None
    """Where one value gives way to the next. None for a continuous axis."""
    codes: Array
    """The vector of each value."""


class Features:
    """A number is one column, on its own scale. So is a choice of numbers, by rank. Other choices are equidistant.

    An axis that a set does not depend on sits at its centre, so that it cannot tell two such sets apart.
    """

    def __init__(self, space: Space) -> None:
        self._axes = list(_axes(space.root, None))
        self.owners = np.array([axis.number for axis in self._axes for _ in range(axis.codes.shape[1])], int)
        """The axis behind each column."""

    def __call__(self, points: Array) -> Array:
        columns = []
        levels: dict[int, NDArray[np.intp]] = {}
        for axis in self._axes:
            active = np.True_ if axis.condition is None else levels[axis.condition[0]] == axis.condition[1]
            if axis.edges is None:
                block = points[:, axis.number, None] - 0.5
            else:
                level = np.searchsorted(axis.edges, points[:, axis.number], side="right")
                levels[axis.number] = np.where(active, level, -1)
                block = axis.codes[level]
            columns.append(block * np.reshape(active, (-1, 1)))
        return np.hstack(columns)


def _axes(node: Node, condition: tuple[int, int] | None) -> Iterator[_Axis]:
    if isinstance(node, Group):
        for member in node.members.values():
            yield from _axes(member, condition)
    elif isinstance(node, Options):
        count = len(node.options)
        yield _Axis(node.axis, condition, np.arange(1, count) / count, _option_codes(node))
        for index, option in enumerate(node.options):
            yield from _axes(option, (node.axis, index))
    elif isinstance(node, Number) and node.count <= MOST_LEVELS:
        values = np.array([node.at(index) for index in range(node.count)], float)
        position = np.vectorize(node.values.distribution.position, otypes=[float])
        yield _Axis(node.axis, condition, position(values[:-1] / 2 + values[1:] / 2), position(values)[:, None] - 0.5)
    elif isinstance(node, Number):
        yield _Axis(node.axis, condition, None, np.zeros((0, 1)))


def _option_codes(node: Options) -> Array:
    count = len(node.options)
    numbers = [option.value for option in node.options if isinstance(option, Fixed) and is_number(option.value)]
    if len(numbers) == count:
        return (np.argsort(np.argsort(numbers))[:, None] + 0.5) / count - 0.5
    if count <= _MOST_COLUMNS:
        return np.eye(count) / 2
    # Random codes are nearly equidistant too, and a long list of options takes no more columns than a short one.
    bits = np.frombuffer(random_bytes(count * _MOST_COLUMNS, "codes"), np.uint8).reshape(count, -1) % 2
    return np.asarray((bits - 0.5) / np.sqrt(_MOST_COLUMNS))
