"""Decodes the few records that matter. The numbers are those of W&B's `wandb_internal.proto`."""

import json
from collections.abc import Container, Iterator
from typing import NamedTuple

from sweepjob.metrics.protobuf import Data, fields, spans
from sweepjob.metrics.values import is_too_deep, to_number

type Key = tuple[str, ...]
"""A metric's name, after those of the dicts that it is nested in."""

MAX_VALUES = 2000

_HISTORY, _SUMMARY, _TELEMETRY, _METRIC, _RUN, _EXIT = 2, 3, 11, 12, 17, 18
_ITEM = 1
_KEY, _NESTED_KEY, _JSON = 1, 2, 16
_FEATURES, _VERSION, _LOGS_WITH_STEP = 3, 5, 61
_NAME, _PATTERN, _STEP_METRIC = 1, 2, 4
_HOST = 13
_MAX_FIELD_BYTES = 64 * 1024
_MEDIA_TYPE = "_type"


class Row(NamedTuple):
    """What was logged for one step. None stands for all that is no number."""

    values: dict[Key, float | None]


class Summary(NamedTuple):
    values: dict[Key, float | None]


class Axis(NamedTuple):
    """A call of `define_metric`. The name may end with `*`."""

    name: str
    step_metric: str


class Began(NamedTuple):
    host: str


class Usage(NamedTuple):
    version: str
    has_steps: bool
    """The script has called `log(step=...)`. Until then, W&B's own step only counts the calls."""


class Ended:
    pass


type Record = Row | Summary | Axis | Began | Usage | Ended


class Decoder:
    """Serves one file. A row's values past `MAX_VALUES`, and W&B's own, are kept only if they are `wanted`."""

    def __init__(self, wanted: Container[str] = ()) -> None:
        self._wanted = wanted
        self._last_summary = b""

    def decode(self, data: Data) -> Record | None:
        """Raises LookupError if it is malformed."""
        for number, start, end in spans(data, 0, len(data)):
            if number == _HISTORY:
                return Row(_values(data, start, end, self._wanted))
            if number == _SUMMARY:
                return self._summary(data, start, end)
            if number == _TELEMETRY:
                usage = _short_fields(data, start, end)
                features = dict(fields(usage.get(_FEATURES, b"")))
                return Usage(_text(usage.get(_VERSION, b"")), _LOGS_WITH_STEP in features)
            if number == _METRIC:
                metric = _short_fields(data, start, end)
                name, step_metric = metric.get(_NAME) or metric.get(_PATTERN), metric.get(_STEP_METRIC)
                return Axis(_text(name), _text(step_metric)) if name and step_metric else None
            if number == _RUN:
                return Began(_text(_short_fields(data, start, end).get(_HOST, b"")))
            if number == _EXIT:
                return Ended()
        return None

    def _summary(self, data: Data, start: int, end: int) -> Summary | None:
        """The client adds two to each row, with the run's time in whole seconds. So most are repeats."""
        last, self._last_summary = self._last_summary, data[start:end] if end - start <= _MAX_FIELD_BYTES else b""
        return None if last and last == self._last_summary else Summary(_values(data, start, end, self._wanted))


def spellings(key: Key) -> tuple[str, str]:
    """Ours and W&B's."""
    return "/".join(key), ".".join(key)


def _short_fields(data: Data, start: int, end: int) -> dict[int, bytes]:
    return {number: data[at:stop] for number, at, stop in spans(data, start, end) if stop - at <= _MAX_FIELD_BYTES}


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _values(data: Data, start: int, end: int, wanted: Container[str]) -> dict[Key, float | None]:
    values: dict[Key, float | None] = {}
    media: set[Key] = set()
    for key, value in _items(data, start, end, wanted):
        if key[-1] == _MEDIA_TYPE and len(media) < MAX_VALUES:
            media.add(key[:-1])
        elif (value is not None and len(values) < MAX_VALUES) or any(name in wanted for name in spellings(key)):
            values[key] = value
    # An image or a histogram comes as a dict, whose width or size is no metric.
    if media := media - {()}:
        values = {key: value for key, value in values.items() if media.isdisjoint(key[:n] for n in range(len(key)))}
        values |= dict.fromkeys(media)
    return values


def _items(data: Data, start: int, end: int, wanted: Container[str]) -> Iterator[tuple[Key, float | None]]:
    for number, item_start, item_end in spans(data, start, end):
        names, text = [], b""
        for part, at, stop in spans(data, item_start, item_end) if number == _ITEM else ():
            if stop - at > _MAX_FIELD_BYTES:
                continue
            if part == _JSON:
                text = data[at:stop]
            elif part in (_KEY, _NESTED_KEY):
                names.append(_text(data[at:stop]))
        if names and text != b"null" and (not names[0].startswith("_") or names[0] in wanted):
            yield from _leaves(tuple(names), _parse(text))


def _parse(text: bytes) -> object:
    """Summaries, and the rows of older clients, hold a whole dict in one value."""
    try:
        if not text.startswith((b"{", b'"')):
            return float(text)
        return None if is_too_deep(decoded := _text(text)) else json.loads(decoded, parse_int=float)
    except ValueError:
        return None


def _leaves(key: Key, value: object) -> Iterator[tuple[Key, float | None]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves((*key, name), member)
    else:
        yield key, to_number(value)
