"""How a parameter's value is written for a training script."""

import json

from sweepjob.api.base import Json


def format_value(value: Json) -> str:
    """Text as it is, and everything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
