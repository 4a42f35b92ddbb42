"""How a parameter's value is written for a training script."""

import json
import re

from sweepjob.api.base import Json

_PLAIN_TO_HYDRA = re.compile(r"(?!(?:true|false|null|inf|nan)$)[a-z_/][\w./-]*", re.ASCII | re.IGNORECASE)


def format_value(value: Json) -> str:
    """Text as it is, and everything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def format_for_hydra(value: Json) -> str:
    """Quotes text that Hydra's override grammar would read as another type, a sweep or a syntax error."""
    if not isinstance(value, str) or _PLAIN_TO_HYDRA.fullmatch(value):
        return format_value(value)
    # Backslashes are special only before a quote, the closing one included.
    escaped = re.sub(r"(\\+)(?='|\Z)", r"\1\1", value).replace("'", r"\'")
    return f"'{escaped}'"
