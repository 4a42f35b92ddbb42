"""Bounds how deeply JSON nests before it is decoded, since the decoder's own bound is the size of the stack."""

import re
from itertools import accumulate

MAX_DEPTH = 64

_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^][{}"]++)++', re.DOTALL)


def is_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    return MAX_DEPTH + 1 in accumulate(1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text))
