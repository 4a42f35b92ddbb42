"""The `mlflow` source: the part of MLflow's REST API that a training script calls."""

from sweepjob.metrics.sources.mlflow.endpoint import MlflowEndpoint

SOURCE = MlflowEndpoint
