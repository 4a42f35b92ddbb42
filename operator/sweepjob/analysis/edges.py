"""Notices when a parameter's best values lie at the edge of its range, so that better ones may lie beyond."""

from collections.abc import Iterator, Sequence
from typing import Literal

from sweepjob.analysis.columns import Column
from sweepjob.analysis.importance import Importance
from sweepjob.api.base import Model
from sweepjob.api.result import SweepResult
from sweepjob.search.nodes import Group, Node, Number, Options
from sweepjob.search.numbers import Lattice, Real
from sweepjob.search.space import Space

_LEADERS = 5
_QUORUM = 4
_OUTER_PART = 0.15
_LEAST_IMPORTANCE = 0.05
"""A sampler may leave a parameter that does not matter anywhere, at an edge too."""
_FEWEST_LEVELS = 3


class Edge(Model):
    name: str
    side: Literal["lower", "upper"]
    bound: float
    leaders: int
    """How many of the best trials were looked at."""
    near: int
    """How many of those lie at this edge."""


def crowded_edges(result: SweepResult, columns: Sequence[Column], importance: Importance) -> list[Edge]:
    important = {each.name for each in importance.shares if each.share >= _LEAST_IMPORTANCE}
    rows = {trial.spec.index: row for row, trial in enumerate(result.trials)}
    leaders = [rows[trial.spec.index] for trial in result.ranked()[:_LEADERS]]
    ranges = list(_ranges(Space(result.sweep.spec.search_space).root, ""))
    return [
        edge
        for column in columns
        if column.name in important and column.scale != "category"
        for edge in _edges(column, [values for name, values in ranges if name == column.name], leaders)
        if edge.near >= _QUORUM and edge.bound != 0  # A dropout or a weight decay cannot go beyond 0.
    ]


def _edges(column: Column, ranges: Sequence[Real | Lattice], leaders: Sequence[int]) -> Iterator[Edge]:
    """Both, or none for a normal distribution and for a name that has another range in each branch."""
    best = [float(cell) for row in leaders if (cell := column.cells[row]) is not None]
    if len(column.levels) >= _FEWEST_LEVELS:
        low, high = column.levels[0], column.levels[-1]
        positions = [0 if value == low else 1 if value == high else 0.5 for value in best]
    elif len({each.distribution for each in ranges}) == 1 and not ranges[0].distribution.normal:
        low, high, position = ranges[0].draw(0), ranges[0].draw(1), ranges[0].distribution.position
        positions = [position(value) for value in best]
    else:
        return
    lower, upper = sum(each <= _OUTER_PART for each in positions), sum(each >= 1 - _OUTER_PART for each in positions)
    yield Edge(name=column.name, side="lower", bound=low, leaders=len(leaders), near=lower)
    yield Edge(name=column.name, side="upper", bound=high, leaders=len(leaders), near=upper)


def _ranges(node: Node, name: str) -> Iterator[tuple[str, Real | Lattice]]:
    match node:
        case Number():
            yield name, node.values
        case Group():
            for inner, member in node.members.items():
                yield from _ranges(member, f"{name}.{inner}" if name else inner)
        case Options():
            for option in node.options:
                yield from _ranges(option, name)
