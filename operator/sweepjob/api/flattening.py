"""Nested parameters under dotted names."""

from collections.abc import Mapping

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
