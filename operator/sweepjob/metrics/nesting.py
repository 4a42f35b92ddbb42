"""Bounds how deeply JSON nests before it is decoded, since the decoder's own bound is the size of the stack."""

import re

MAX_DEPTH = 64

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<opens>[\[{])|(?P<closes>[\]}])', re.DOTALL)


def is_too_deep(text: str) -> bool:
    """Takes time in proportion to the text up to the bracket that passes the limit."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    depth = 0
    for mark in _STRING_OR_BRACKET.finditer(text):
        depth += (mark.lastgroup == "opens") - (mark.lastgroup == "closes")
        if depth > MAX_DEPTH:
            return True
    return False
