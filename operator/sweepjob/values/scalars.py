"""What kubectl makes of an unquoted YAML scalar. It differs from PyYAML on `1e-3`, `y`, `1:30` and dates."""

import math
import re
from ctypes import c_float
from decimal import Decimal

from sweepjob.values import Json

_WORDS: dict[str, Json] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
} | {"": None, ".nan": math.nan, ".NaN": math.nan, ".NAN": math.nan}
_INFINITY = re.compile(r"[-+]?\.(inf|Inf|INF)")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]+|0o[0-7]+|0b[01]+|0|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_INT64 = range(-(2**63), 2**63)


def read_scalar(text: str) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if _INFINITY.fullmatch(text):
        return float(text.replace(".", ""))
    if text[0] not in "+-0123456789" and not _FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits) or _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
        if integer in _INT64 or (digits[0].isdigit() and integer < 2**64):
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


def key_text(key: Json) -> str:
    """JSON has only text keys, so `on:` becomes `"true":` and `1.0:` becomes `"1":`."""
    if isinstance(key, bool):
        return str(key).lower()
    if not isinstance(key, float):
        return str(key)
    # kubectl keeps as many digits as a 32-bit float needs.
    texts = (f"{key:.{digits}g}" for digits in range(6, 10))
    return next((text for text in texts if c_float(float(text)).value == c_float(key).value), str(key))


def stored_number(number: float) -> float:
    """The API server keeps a whole number as an integer if it fits in 64 bits, and any other as a float."""
    exact = Decimal(repr(number))
    if exact == exact.to_integral_value() and int(exact) in _INT64:
        return int(exact)
    return float(exact)
