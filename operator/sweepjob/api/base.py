"""What all models share: their configuration, and the scalar types of the manifest."""

import json
import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from sweepjob.errors import ManifestError
from sweepjob.explaining import explain, show
from sweepjob.values import Json as Json
from sweepjob.values.plain import as_plain

Parameters = dict[str, Json]
ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]


class Model(BaseModel):
    """Written in camelCase in manifests and in snake_case in Python. Attribute docstrings are the field docs."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        frozen=True,
        defer_build=True,
    )

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the API server stores it."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class SpecModel(Model):
    """Something that users write: like the API server, it refuses unknown fields and converts no types."""

    model_config = ConfigDict(extra="forbid", strict=True)

    if not TYPE_CHECKING:  # Type checkers keep the signature that the fields give.

        def __init__(self, /, **fields: Json) -> None:
            name = type(self).__name__
            try:
                super().__init__(**as_plain(fields, name))
            except ValidationError as error:
                raise ManifestError(*explain(error, type(self), name)) from None

        # Only for calls from Python. Without this mark, pydantic would also call it for each part of a manifest.
        __init__.__pydantic_base_init__ = True


_SECONDS_PER_UNIT = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DURATION_PATTERN = r"^([0-9]{1,7}(\.[0-9]{1,3})?[dhms]){1,4}$"


def seconds(duration: str) -> float:
    """The length of a duration such as `90s` or `1h30m`."""
    parts = re.findall(r"([0-9.]+)([dhms])", duration)
    return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)


def _check_duration(text: Json) -> str:
    if not isinstance(text, str):
        raise ValueError(f"must be a duration such as 90s or 1h30m, not {show(text)}")
    if not re.fullmatch(DURATION_PATTERN, text):
        raise ValueError(f"{text!r:.60} is not a duration: write it like 90s, 1h30m or 2d")
    return text


Duration = Annotated[
    str,
    Field(max_length=48, json_schema_extra={"pattern": DURATION_PATTERN}),
    BeforeValidator(_check_duration),
]


def stored_size(value: Json) -> int:
    """An upper bound on a value's bytes in the API server, whose JSON also escapes `<`, `>` and `&`."""
    text = json.dumps(value)
    return len(text) + 5 * sum(map(text.count, "<>&"))


def to_datetime(timestamp: float | None) -> datetime | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)


def to_timestamp(moment: datetime | None) -> float | None:
    return None if moment is None else moment.timestamp()
