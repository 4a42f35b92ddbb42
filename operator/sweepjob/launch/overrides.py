"""How a parameter is written in Hydra's override grammar."""

import re
from collections.abc import Iterator

from sweepjob.api.base import Json
from sweepjob.errors import Problem
from sweepjob.search.nodes import listed
from sweepjob.search.space import Space
from sweepjob.values.parameters import format_value, keys_within

_WORD = r"[A-Za-z_][A-Za-z0-9_-]*"
_STEP = rf"(?:{_WORD}|0|[1-9](?:_?[0-9])*)"
_NAME = re.compile(rf"{_WORD}(?:/{_WORD})*|{_STEP}(?:\.{_STEP})+")
_PLAIN_TEXT = re.compile(r"(?!(?:true|false|null|inf|nan)$)[a-z_/][\w./-]*", re.ASCII | re.IGNORECASE)
# The grammar has no quotes for a map's keys, only backslashes before these.
_ESCAPED_IN_KEYS = re.compile(r"[][(){}:=,\\ \t]")
_KEY = re.compile(rf"(?:[A-Za-z0-9_/+.$%*@?|-]|{_ESCAPED_IN_KEYS.pattern})+")
_NOT_TEXT = re.compile(r"true|false|null|[+-]?(?:inf|nan|\.?[0-9][0-9_.]*(?:e[+-]?[0-9_]+)?)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]*")


def format_for_hydra(value: Json) -> str:
    """Quotes text that the grammar would read as another type, a sweep or a syntax error."""
    if isinstance(value, list):
        return f"[{', '.join(map(format_for_hydra, value))}]"
    if isinstance(value, dict):
        members = (_ESCAPED_IN_KEYS.sub(r"\\\g<0>", key) + f": {format_for_hydra(value[key])}" for key in sorted(value))
        return "{" + ", ".join(members) + "}"
    if not isinstance(value, str) or _PLAIN_TEXT.fullmatch(value):
        return format_value(value)
    # Backslashes are special only before a quote, the closing one included.
    escaped = re.sub(r"(\\+)(?='|\Z)", r"\1\1", value).replace("'", r"\'")
    return f"'{escaped}'"


def override_problems(space: Space) -> Iterator[Problem]:
    """What the grammar has no way to say."""
    for name in space.leaves:
        if not _NAME.fullmatch(name):
            advice = "use words that begin with a letter or _, joined either by dots or by slashes"
            yield "spec.searchSpace", f"Hydra cannot read the name {name!r}: {advice}"
    for each in listed(space.root):
        for key in keys_within(each.value):
            if not _is_readable_key(key):
                advice = "use a whole number, or a word of letters, digits and _ - . / that reads as text"
                yield each.origin.path, f"Hydra cannot read the key {key!r:.70} in a list: {advice}"


def _is_readable_key(key: str) -> bool:
    """A whole number arrives as a number, which it was in YAML before it was stored."""
    return bool(_WHOLE_NUMBER.fullmatch(key) or (_KEY.fullmatch(key) and not _NOT_TEXT.fullmatch(key)))
