"""Builds search space expressions, and notes where a trial could get another value than it did before."""

import math

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members
from sweepjob.convert.source import Section


def choice(section: Section, key: str, values: list[Json]) -> Members:
    _note_changes(section, key, values)
    if len({repr(value) for value in values}) < len(values):
        section.note(key, "a value that is listed twice counts once")
    return {"type": "choice", "values": values}


def constant(section: Section, key: str, value: Json) -> Members:
    _note_changes(section, key, [value])
    return {"type": "constant", "value": value}


def _note_changes(section: Section, key: str, values: list[Json]) -> None:
    numbers = [value for value in values if type(value) in (int, float)]
    whole = [number for number in numbers if number % 1 == 0]
    if len(whole) == len(numbers) and (floats := [number for number in whole if isinstance(number, float)]):
        section.note(key, f"{floats[0]} arrives as {floats[0]:.0f}: Kubernetes stores whole numbers as integers")
    elif len(whole) < len(numbers) and (integers := [number for number in whole if isinstance(number, int)]):
        section.note(key, f"{integers[0]} arrives as {integers[0]}.0, as the other values have fractions")
    if any(map(_has_null_member, values)):
        section.note(key, "members of maps that are null are dropped, as `kubectl apply` drops them")


def _has_null_member(value: Json) -> bool:
    if isinstance(value, dict):
        return any(member is None or _has_null_member(member) for member in value.values())
    return isinstance(value, list) and any(map(_has_null_member, value))


def steps(low: float, high: float, step: float = 1) -> Members:
    return {"type": "steps", "min": low, "max": high} | ({} if step == 1 else {"step": step})


def quantized(section: Section, expression: Members, q: float) -> Members:
    """The `q` form of an expression. Other systems let rounding leave the bounds; SweepJob does not."""
    if "logMin" in expression:
        low, high = (math.exp(min(expression[key], 700)) for key in ("logMin", "logMax"))
    else:
        low, high = expression.get("min", 0), expression.get("max", 0)
    if q > 0:
        slack = q * 1e-9
        below, above = low - math.remainder(low, q), high - math.remainder(high, q)
        if outside := [below] * (below < low - slack) + [above] * (above > high + slack):
            values = " and ".join(f"{value:g}" for value in outside)
            section.note("", f"rounding could give {values}, out of bounds; here the nearest multiple inside is used")
    return expression | {"type": f"q{expression['type']}", "q": q}
