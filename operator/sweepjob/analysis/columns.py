"""A sweep's parameters as the columns of a table: one per dotted name, numeric or categorical."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweepjob.api.base import Json
from sweepjob.api.result import SweepResult
from sweepjob.search.fitting import fit
from sweepjob.search.space import Leaf, Space
from sweepjob.values.parameters import flatten, format_value, is_number

Cell = float | str | None
Scale = Literal["linear", "log", "category"]

_LOG_SPAN = 8


@dataclass(frozen=True)
class Column:
    name: str
    scale: Scale
    cells: list[Cell]
    """Per trial: a number, a category's label, or None where the parameter is inactive."""
    levels: list[Cell]
    """The values that the space lists, in the order to draw them. Empty for a range of numbers."""


def parameter_columns(result: SweepResult) -> list[Column]:
    space = Space(result.sweep.spec.search_space)
    # The API server drops null members, which `fit` puts back.
    earlier = result.sweep.spec.sampling.earlier_values
    rows = [flatten(fit(space, trial.spec.parameters, earlier).parameters) for trial in result.trials]
    return [_column(name, leaf, rows) for name, leaf in space.leaves_with(rows).items()]


def _column(name: str, leaf: Leaf, rows: Sequence[dict[str, Json]]) -> Column:
    if all(map(is_number, leaf.listed)) and not _is_zero_and_powers(leaf):
        cells = [row.get(name) for row in rows]
        levels = sorted(leaf.values or ())
        wants_log = leaf.log_scaled if leaf.numeric else _is_geometric(levels)
        positive = all(number > 0 for number in (*cells, *levels) if number is not None)
        return Column(name, "log" if wants_log and positive else "linear", cells, levels)
    drawn = {row[name] for row in rows if is_number(row.get(name))}
    values = [*sorted(drawn.union(filter(is_number, leaf.listed))), *(v for v in leaf.listed if not is_number(v))]
    labels: list[Cell] = [_label(row[name]) if name in row else None for row in rows]
    return Column(name, "category", labels, list(dict.fromkeys(map(_label, values))))


def _is_zero_and_powers(leaf: Leaf) -> bool:
    """A choice such as 0, 1e-4, 1e-3, 1e-2, which neither a linear nor a log scale can spread out."""
    lowest, *others = sorted(leaf.values or [1])
    return lowest == 0 and _is_geometric(others)


def _is_geometric(levels: Sequence[float]) -> bool:
    """Whether a sorted choice, such as 16, 32, 64, 128, is spread more evenly by ratio than by difference."""
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < _LOG_SPAN * levels[0]:
        return False
    low, high = levels[0], levels[-1]
    middle = (levels[(len(levels) - 1) // 2] + levels[len(levels) // 2]) / 2
    return abs(middle - math.sqrt(low) * math.sqrt(high)) < abs(middle - (low + high) / 2)


def _label(value: Json) -> str:
    # 1 and 1.0 are one value to the API server.
    return format_value(int(value) if isinstance(value, float) and value.is_integer() else value)
