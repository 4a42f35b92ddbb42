"""The names that a manifest chooses a module by. The sidecar imports this, so it needs no pydantic."""

from typing import Literal

Algorithm = Literal["random", "sobol", "grid", "bayesian"]
"""Each is a module in `sweepjob.search.samplers`."""
SourceName = Literal["push", "mlflow", "tensorboard", "stdout", "wandb"]
"""Each is a module in `sweepjob.metrics.sources`."""
DEFAULT_SOURCE: SourceName = "push"
