"""`sweepjob.log`, the training script's side of the `push` source.

This file stands alone. Saved as `sweepjob.py` beside a script, it works on Python 3.10 and later.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, SupportsFloat

_TORCH_RANKS = ("RANK", "LOCAL_RANK")
_OTHER_RANKS = ("SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "MV2_COMM_WORLD_RANK", "HOROVOD_RANK")

_METRICS_PER_LINE = 100


def log(
    metrics: Mapping[str, Any] | None = None, /, *, step: SupportsFloat | None = None, **named: SupportsFloat | None
) -> None:
    """Reports metric values. Each call that holds the sweep's primary metric is one interval of the trial.

    Outside a sweep it checks its arguments and does nothing else. The same goes for every process of
    torchrun, srun, mpirun or the like but rank 0, so that an epoch counts once.

        sweepjob.log(accuracy=0.93, loss=loss)
        sweepjob.log({"val/loss": 0.21}, step=epoch)

    Args:
        metrics: Values whose names are not Python identifiers.
        step: Where in training they were measured. A resumed trial drops the steps that it repeats.
        named: Numbers, or NumPy, PyTorch, JAX or TensorFlow scalars. None is left out.

    Raises:
        TypeError: A value is not a single number.
    """
    values = dict(_numbers({**(metrics or {}), **named} | ({} if step is None else {"step": step})))
    path = os.environ.get("SWEEP_METRICS_FILE")
    if path and is_rank_zero():
        steps = {"step": values.pop("step")} if "step" in values else {}
        items = list(values.items())
        parts = [dict(items[start : start + _METRICS_PER_LINE]) for start in range(0, len(items), _METRICS_PER_LINE)]
        lines = "".join(json.dumps(part | steps) + "\n" for part in parts or [{}])
        # One unbuffered write to the end, so lines from several threads or processes never mix.
        with open(path, "ab", buffering=0) as file:  # noqa: PTH123
            file.write(lines.encode())


def is_rank_zero() -> bool:
    """Whether this process speaks for its trial. One that is no part of a distributed run does."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized() and distributed.get_rank() > 0:
        return False
    return not later_ranks()


def later_ranks() -> list[str]:
    """The variables in which a launcher gives this process a rank above 0."""
    # Under srun or mpirun, torchrun may give its rank 0 to any of their tasks.
    names = list(_TORCH_RANKS if "TORCHELASTIC_RUN_ID" in os.environ else _TORCH_RANKS + _OTHER_RANKS)
    if "WORLD_SIZE" not in os.environ:
        names.remove("RANK")  # No launcher sets it alone, so it is the script's own: LoRA's rank, say.
    return [name for name in names if (rank := os.environ.get(name, "")).isdecimal() and int(rank) > 0]


def _numbers(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}/")
        elif value is not None:
            yield f"{prefix}{name}", _to_float(f"{prefix}{name}", value)


def _to_float(name: str, value: Any) -> float:
    try:
        # item() takes arrays of one element, and tensors that require a gradient, without a warning.
        return float(value.item() if hasattr(value, "item") else value)
    except (RuntimeError, TypeError, ValueError):
        raise TypeError(f"the metric {name!r} must be a single number, not {value!r:.80}") from None
