"""What a trial's collector needs of the manifest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sweepjob.values.placeholders import OUTPUT_DIR, PLACEHOLDER, TRIAL_INDEX, TRIAL_NAME, fill

if TYPE_CHECKING:
    from sweepjob.api.spec import SweepSpec

METRICS_FILE = "metrics.jsonl"


class CollectorSettings(NamedTuple):
    source: str
    primary_metric: str
    trial_name: str
    path: str | None = None
    forward_to: str | None = None
    shares_path: bool = False
    """Other trials may be writing under `path` at the same time."""
    patterns: Sequence[str] | None = None
    progress_metric: str | None = None
    has_folds: bool = False

    @classmethod
    def of(cls, spec: SweepSpec, trial_name: str) -> CollectorSettings:
        metrics, objective = spec.metrics, spec.objective
        facts = {TRIAL_NAME: trial_name, TRIAL_INDEX: trial_name.rpartition("-")[2]}
        path = metrics.path and fill(metrics.path, facts)
        shares_path = metrics.path is not None and not PLACEHOLDER.search(metrics.path) and spec.concurrency > 1
        return cls(
            metrics.source,
            objective.primary_metric,
            trial_name,
            path,
            metrics.forward_to,
            shares_path,
            metrics.patterns,
            objective.progress_metric,
            objective.score_by == "folds",
        )

    def folder(self, output_folder: str) -> str:
        return fill(self.path, {OUTPUT_DIR: output_folder}) if self.path else output_folder
