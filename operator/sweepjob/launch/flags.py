"""How a parameter is written as a flag, and the refusal of values whose `style` would be a guess."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from types import NoneType

from sweepjob.api.base import Json
from sweepjob.api.expressions import Style
from sweepjob.errors import Problem
from sweepjob.search.nodes import Listed
from sweepjob.values.parameters import format_value, shorten

_KINDS = {bool: "a boolean", list: "a list", NoneType: "null"}
_SUITED: dict[Style, set[type]] = {
    "switch": {bool, NoneType},
    "negatable": {bool},
    "spread": {list},
    "value": set(_KINDS),
}
_MAX_EXAMPLE_LENGTH = 50


def flag_words(name: str, value: Json, style: Style | None) -> list[str]:
    match style, value:
        case "switch" | "negatable", True:
            return [f"--{name}"]
        case "negatable", False:
            return [f"--no-{name}"]
        case ("switch", False) | ("switch" | "negatable" | "spread", None):
            return []
        case "spread", list():
            return [f"--{name}", *map(_member_word, value)]
    return [f"--{name}={format_value(value)}"]


def _member_word(member: Json) -> str:
    """Older releases of argparse take -1e-05 for a flag."""
    text = format_value(member)
    return f"{Decimal(text):f}" if isinstance(member, float) and -1 < member < 0 else text


def needs_style(value: Json) -> bool:
    return type(value) in _KINDS


def style_problems(listed: Iterable[Listed]) -> Iterator[Problem]:
    """Scripts read a boolean, null or list in different ways, and the wrong way often raises no error."""

    def place(each: Listed) -> tuple[str, str]:
        return each.origin.path, each.name

    unclear = sorted((each for each in listed if needs_style(each.value)), key=place)
    for (path, _), grouped in groupby(unclear, place):
        group = list(grouped)
        if advice := _advice(group[0], [each.value for each in group]):
            yield f"{path}.style", advice


def _advice(first: Listed, values: Sequence[Json]) -> str | None:
    name, style, kinds = first.name, first.origin.style, {type(value) for value in values}
    what = " or ".join(words for kind, words in _KINDS.items() if kind in kinds)
    if style is None:
        cause = f"is missing. {name} can be {what}, which scripts read in different ways"
        return f"{cause}. Add the style that yours expects:{_choices(name, values)}"
    if kinds != {NoneType} and not kinds & _SUITED[style]:
        fix = "Name another"
        if name != first.origin.name:
            fix = "Give that member its own, as in {type: constant, value: ..., style: ...}"
        return f"{style} does not say how to pass {name}, which can be {what}. {fix}:{_choices(name, values)}"
    members = (member for value in values if style == "spread" and isinstance(value, list) for member in value)
    if dashed := next((member for member in members if isinstance(member, str) and member.startswith("-")), None):
        return f"spread would pass {dashed!r} as a flag of its own, not as a member of {name}: use style: value"
    return None


def _choices(name: str, values: Sequence[Json]) -> str:
    """A line for each style that suits the values, with what the script would get."""
    examples = list({value if isinstance(value, bool) else str(type(value)): value for value in values}.values())
    lines = []
    for style, kinds in _SUITED.items():
        if any(type(value) in kinds for value in examples):
            shown = (_example(name, value, style) for value in examples)
            lines.append(f"\n  style: {style:<10} {'; '.join(shown)}")
    return "".join(lines)


def _example(name: str, value: Json, style: Style) -> str:
    words = " ".join(flag_words(name, value, style)) or "nothing"
    return f"{shorten(format_value(value), _MAX_EXAMPLE_LENGTH)} gives {shorten(words, _MAX_EXAMPLE_LENGTH)}"
