"""Turns data that a Python program gave into the plain data that a manifest file would have given."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from sweepjob.api.errors import ManifestError

MAX_DEPTH = 100
TOO_DEEP = f"lists and maps are nested more than {MAX_DEPTH} deep"

_SURROGATE = re.compile("[\ud800-\udfff]")


def as_plain(value: Any, path: str = "", depth: int = 0) -> Any:
    """Models become maps, tuples and arrays lists, and numpy's numbers Python's. Other types are left to be refused.

    Raises ManifestError for text that could never be stored.
    """
    if depth > MAX_DEPTH:
        raise ManifestError(("", TOO_DEEP))
    if isinstance(value, BaseModel):
        # Its JSON form would turn infinity and NaN into null, instead of leaving them to be refused.
        value = value.model_dump(by_alias=True, exclude_none=True)
    elif hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, str) and (half := _SURROGATE.search(value)):
        raise ManifestError((path, f"holds {half[0]!a}, which is only half of a character: remove it"))
    if isinstance(value, Mapping):
        prefix = f"{path}." if path else ""
        keys = (as_plain(key, path) if isinstance(key, str) else key for key in value)
        return {key: as_plain(value[key], f"{prefix}{key}", depth + 1) for key in keys}
    if isinstance(value, list | tuple | range):
        return [as_plain(each, f"{path}[{index}]", depth + 1) for index, each in enumerate(value)]
    return value
