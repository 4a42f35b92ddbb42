"""Plain functions of a set of parameters."""

from collections.abc import Hashable, Mapping

from sweepjob.api.base import Json


def flatten(parameters: Mapping[str, Json]) -> dict[str, Json]:
    """The dotted form: `{"optimizer": {"lr": 0.1}}` gives `{"optimizer.lr": 0.1}`. Lists and empty maps stay whole."""
    flat: dict[str, Json] = {}
    for name, value in sorted(parameters.items()):
        if isinstance(value, dict) and value:
            flat.update((f"{name}.{inner}", leaf) for inner, leaf in flatten(value).items())
        else:
            flat[name] = value
    return flat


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


def stored_number(number: float) -> float:
    """The number as the API server returns it: an integer if it is whole and fits 64 bits, else a float."""
    return int(number) if abs(number) < 2**63 and number == int(number) else float(number)
