"""Hyperparameter sweeps on Kubernetes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sweepjob.metrics.client import log
    from sweepjob.simulation import simulate

__all__ = ["log", "simulate"]

# Imported on first use: training scripts and the sidecar must not wait for numpy or pydantic.
_HOMES = {"log": "sweepjob.metrics.client", "simulate": "sweepjob.simulation"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sweepjob' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
