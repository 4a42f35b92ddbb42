"""Plain functions of a set of parameters."""

from collections.abc import Hashable

from sweepjob.api.base import Json


def identity(value: Json) -> Hashable:
    """Equal for values that the API server may turn into each other: 1 and 1.0, or a null member and none."""
    if isinstance(value, dict):
        return tuple((name, identity(member)) for name, member in sorted(value.items()) if member is not None)
    if isinstance(value, list):
        return (list, *map(identity, value))
    if isinstance(value, bool):
        return (bool, value)  # In Python, True == 1.
    scalar: Hashable = value
    return scalar


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
