"""What a trial's collector needs of the manifest, and the variables that lead a trainer to it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from sweepjob.values.placeholders import OUTPUT_DIR, PLACEHOLDER, TRIAL_INDEX, TRIAL_NAME, fill

if TYPE_CHECKING:
    from sweepjob.api.spec import SweepSpec

METRICS_FILE = "metrics.jsonl"
METRICS_ROUTE = "/metrics"
TRACKING_URI = "MLFLOW_TRACKING_URI"


class CollectorSettings(NamedTuple):
    source: str
    primary_metric: str
    trial_name: str
    path: str | None = None
    forward_to: str | None = None
    shares_path: bool = False
    """Other trials may be writing event files under `path` at the same time."""

    @classmethod
    def of(cls, spec: SweepSpec, trial_name: str) -> CollectorSettings:
        metrics = spec.metrics
        facts = {TRIAL_NAME: trial_name, TRIAL_INDEX: trial_name.rpartition("-")[2]}
        path = metrics.path and fill(metrics.path, facts)
        shares_path = metrics.path is not None and not PLACEHOLDER.search(metrics.path) and spec.concurrency > 1
        return cls(metrics.source, spec.objective.primary_metric, trial_name, path, metrics.forward_to, shares_path)

    def events_folder(self, output_folder: str) -> str:
        return fill(self.path, {OUTPUT_DIR: output_folder}) if self.path else output_folder


def trainer_environment(
    source: str, folder: str, *, host: str, port: int, prefix: str, existing: Mapping[str, str]
) -> dict[str, str]:
    """The variables to set for a trainer that already has `existing`."""
    url = f"http://{host}:{port}{prefix}"
    variables = {"SWEEP_METRICS_FILE": f"{folder}/{METRICS_FILE}", "SWEEP_METRICS_URL": url + METRICS_ROUTE}
    if source == "mlflow":
        # Links to runs would point at this loopback address.
        variables |= {TRACKING_URI: url, "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in existing):
        # curl and requests send even loopback traffic to a proxy unless told otherwise.
        for name, other in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
            exempt = existing.get(name) or existing.get(other)
            variables[name] = exempt if exempt == "*" else f"{exempt},{host}" if exempt else host
    return variables
