"""Hyperparameter sweeps on Kubernetes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sweepjob.api.errors import ManifestError as ManifestError
    from sweepjob.api.policies import AdaptivePolicy as AdaptivePolicy
    from sweepjob.api.policies import AshaPolicy as AshaPolicy
    from sweepjob.api.policies import BanditPolicy as BanditPolicy
    from sweepjob.api.policies import MedianPolicy as MedianPolicy
    from sweepjob.api.policies import TruncationPolicy as TruncationPolicy
    from sweepjob.api.result import SweepResult as SweepResult
    from sweepjob.api.spec import Metrics as Metrics
    from sweepjob.api.spec import Patience as Patience
    from sweepjob.api.spec import WarmStart as WarmStart
    from sweepjob.client.builder import Sweep as Sweep
    from sweepjob.client.expressions import choice as choice
    from sweepjob.client.expressions import constant as constant
    from sweepjob.client.expressions import lognormal as lognormal
    from sweepjob.client.expressions import loguniform as loguniform
    from sweepjob.client.expressions import normal as normal
    from sweepjob.client.expressions import qlognormal as qlognormal
    from sweepjob.client.expressions import qloguniform as qloguniform
    from sweepjob.client.expressions import qnormal as qnormal
    from sweepjob.client.expressions import quniform as quniform
    from sweepjob.client.expressions import randint as randint
    from sweepjob.client.expressions import steps as steps
    from sweepjob.client.expressions import uniform as uniform
    from sweepjob.client.finding import get as get
    from sweepjob.client.handle import SweepHandle as SweepHandle
    from sweepjob.dashboard.widget import SweepWidget as SweepWidget
    from sweepjob.errors import SweepError as SweepError
    from sweepjob.simulation import simulate as simulate
    from sweepjob.trainer_path.sweepjob_log import log as log

# Imported on first use: training scripts and the sidecar must not wait for numpy or pydantic.
_EXPORTS = {
    "api.errors": "ManifestError",
    "api.policies": "AdaptivePolicy AshaPolicy BanditPolicy MedianPolicy TruncationPolicy",
    "api.result": "SweepResult",
    "api.spec": "Metrics Patience WarmStart",
    "client.builder": "Sweep",
    "client.expressions": "choice constant steps randint uniform loguniform normal lognormal "
    "quniform qloguniform qnormal qlognormal",
    "client.finding": "get",
    "client.handle": "SweepHandle",
    "dashboard.widget": "SweepWidget",
    "errors": "SweepError",
    "simulation": "simulate",
    "trainer_path.sweepjob_log": "log",
}
_HOMES = {name: f"sweepjob.{module}" for module, names in _EXPORTS.items() for name in names.split()}
__all__ = [name for name in _HOMES if name != "SweepWidget"]  # That one needs an extra.


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sweepjob' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
