"""Hyperparameter sweeps on Kubernetes."""

# Imported on first use: training scripts and the sidecar must not wait for numpy or pydantic.
lazy from sweepjob.api.policies import AdaptivePolicy as AdaptivePolicy
lazy from sweepjob.api.policies import AshaPolicy as AshaPolicy
lazy from sweepjob.api.policies import BanditPolicy as BanditPolicy
lazy from sweepjob.api.policies import MedianPolicy as MedianPolicy
lazy from sweepjob.api.policies import TruncationPolicy as TruncationPolicy
lazy from sweepjob.api.result import SweepResult as SweepResult
lazy from sweepjob.api.spec import Metrics as Metrics
lazy from sweepjob.api.spec import Patience as Patience
lazy from sweepjob.api.spec import WarmStart as WarmStart
lazy from sweepjob.client.builder import Sweep as Sweep
lazy from sweepjob.client.exporting import export_sweep as export_sweep
lazy from sweepjob.client.expressions import choice as choice
lazy from sweepjob.client.expressions import constant as constant
lazy from sweepjob.client.expressions import lognormal as lognormal
lazy from sweepjob.client.expressions import loguniform as loguniform
lazy from sweepjob.client.expressions import normal as normal
lazy from sweepjob.client.expressions import qlognormal as qlognormal
lazy from sweepjob.client.expressions import qloguniform as qloguniform
lazy from sweepjob.client.expressions import qnormal as qnormal
lazy from sweepjob.client.expressions import quniform as quniform
lazy from sweepjob.client.expressions import randint as randint
lazy from sweepjob.client.expressions import steps as steps
lazy from sweepjob.client.expressions import uniform as uniform
lazy from sweepjob.client.finding import get as get
lazy from sweepjob.client.handle import SweepHandle as SweepHandle
lazy from sweepjob.client.importing import import_sweep as import_sweep
lazy from sweepjob.client.rerunning import rerun as rerun
lazy from sweepjob.dashboard.widget import SweepWidget as SweepWidget
lazy from sweepjob.errors import ManifestError as ManifestError
lazy from sweepjob.errors import SweepError as SweepError
lazy from sweepjob.simulation import simulate as simulate
lazy from sweepjob.trainer_path.sweepjob_log import log as log

# The widget needs an extra.
__all__ = [name for name in dir() if not name.startswith("_") and name != "SweepWidget"]


def __dir__() -> list[str]:
    return [*__all__, "SweepWidget"]
