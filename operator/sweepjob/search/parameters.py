"""Plain functions of a set of parameters."""

from collections.abc import Hashable, Iterator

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


def keys_within(value: Json) -> Iterator[str]:
    """The keys of every map in a value, however deep."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from keys_within(member)


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
