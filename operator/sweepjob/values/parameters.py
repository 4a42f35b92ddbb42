"""Plain functions of a set of parameters."""

import json
from collections.abc import Hashable, Iterator, Mapping

from sweepjob.values import Json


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


def flatten(parameters: Mapping[str, Json]) -> dict[str, Json]:
    """The dotted form: `{"optimizer": {"lr": 0.1}}` gives `{"optimizer.lr": 0.1}`. Lists and empty maps stay whole."""
    flat: dict[str, Json] = {}
    for name, value in sorted(parameters.items()):
        if isinstance(value, dict) and value:
            flat.update((f"{name}.{inner}", leaf) for inner, leaf in flatten(value).items())
        else:
            flat[name] = value
    return flat


def format_value(value: Json) -> str:
    """As a training script receives it: text as it is, and everything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def format_briefly(value: Json) -> str:
    return f"{value:.4g}" if isinstance(value, float) else format_value(value)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."
