"""Turns a program's data into what a manifest file would have given, and that into what a cluster would keep."""

import math
import re
from collections.abc import Mapping

from pydantic import BaseModel

from sweepjob.errors import ManifestError
from sweepjob.values import Json
from sweepjob.values.parameters import is_number
from sweepjob.values.scalars import stored_number

MAX_DEPTH = 100
TOO_DEEP = f"lists and maps are nested more than {MAX_DEPTH} deep"

_SURROGATE = re.compile("[\ud800-\udfff]")


def as_plain(value: Json, path: str = "", depth: int = 0) -> Json:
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


def as_applied(value: Json, path: str = "", depth: int = 0) -> Json:
    """What is left of a value once applied: no null members of maps, and `1.0` as `1`."""
    if depth > MAX_DEPTH:
        raise ManifestError(("", TOO_DEEP))
    if isinstance(value, dict):
        prefix = f"{path}." if path else ""
        return {key: as_applied(each, prefix + key, depth + 1) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [as_applied(each, f"{path}[{index}]", depth + 1) for index, each in enumerate(value)]
    if not is_number(value):
        return value
    number = stored_number(value) if abs(value) < math.inf else math.nan
    if not math.isfinite(number):
        raise ManifestError((path, "Kubernetes cannot store infinity or NaN: write a finite number, or quote it"))
    return number


def only(fields: Json, *keys: str) -> Json:
    return {key: fields[key] for key in keys if key in fields}
