"""`sweepjob.log`, the training script's side of the `push` source."""

import json
import os
from collections.abc import Mapping
from typing import Any, SupportsFloat

from sweepjob.metrics.values import flatten, split


def log(
    metrics: Mapping[str, Any] | None = None, /, *, step: SupportsFloat | None = None, **named: SupportsFloat | None
) -> None:
    """Reports metric values. Each call that holds the sweep's primary metric is one interval of the trial.

    Outside a sweep it checks its arguments and does nothing else. The same goes for every process of
    torchrun or the like but the first, so that an epoch counts once.

        sweepjob.log(accuracy=0.93, loss=loss)
        sweepjob.log({"val/loss": 0.21}, step=epoch)

    Args:
        metrics: Values whose names are not Python identifiers.
        step: Where in training they were measured. A resumed trial drops the steps that it repeats.
        named: Numbers, or NumPy, PyTorch, JAX or TensorFlow scalars. None is left out.

    Raises:
        TypeError: A value is not a single number.
    """
    fields = flatten({**(metrics or {}), **named} | ({} if step is None else {"step": step}))
    values = {name: _to_float(name, value) for name, value in fields if value is not None}
    path = os.environ.get("SWEEP_METRICS_FILE")
    if path and os.environ.get("LOCAL_RANK", "0") in ("0", "-1"):
        steps = {"step": values.pop("step")} if "step" in values else {}
        lines = "".join(json.dumps(part | steps) + "\n" for part in split(values) or [{}])
        # One unbuffered write to the end, so lines from several threads or processes never mix.
        with open(path, "ab", buffering=0) as file:  # noqa: PTH123
            file.write(lines.encode())


def _to_float(name: str, value: Any) -> float:
    try:
        # item() takes arrays of one element, and tensors that require a gradient, without a warning.
        return float(value.item() if hasattr(value, "item") else value)
    except RuntimeError, TypeError, ValueError:
        raise TypeError(f"the metric {name!r} must be a single number, not {value!r:.80}") from None
