"""Puts a trial's parameters into `wandb.config` as W&B's own agent does: through a file that a variable names."""

import yaml

from sweepjob.api.base import Parameters

VARIABLE = "WANDB_SWEEP_PARAM_PATH"
FILE_NAME = "wandb-config.yaml"


def text(parameters: Parameters) -> str:
    """JSON will not do, as W&B's YAML reader takes its `1e-05` for text."""
    return yaml.safe_dump({name: {"value": value} for name, value in parameters.items()}, sort_keys=False)
