"""A sweep together with its trials: what every runner and client hands back."""

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING
lazy import statistics

from sweepjob.api.base import Json, Model, Parameters
from sweepjob.api.ranking import Standing, best_first
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.errors import needing_extra
from sweepjob.values.parameters import flatten

if TYPE_CHECKING:
    import pandas


class SweepResult(Model):
    """`to_dict()` gives `{"sweep": SweepJob, "trials": [SweepTrial, ...]}`, with the trials in index order."""

    sweep: SweepJob
    trials: list[SweepTrial]

    def __repr__(self) -> str:
        status = self.sweep.status
        best = f", best score {status.best_trial.score:.6g}" if status.best_trial else ""
        return f"<SweepResult {self.sweep.metadata.name}: {status.phase}, {len(self.trials)} trials{best}>"

    __str__ = __repr__

    @property
    def best_trial(self) -> SweepTrial | None:
        best = self.sweep.status.best_trial
        return next((trial for trial in self.trials if best and trial.metadata.name == best.name), None)

    @property
    def best_score(self) -> float:
        """Like `best_parameters` and `best_metrics`, raises LookupError if no trial has a score."""
        return float(self.best_metrics[self.sweep.spec.objective.primary_metric] or 0)

    @property
    def best_parameters(self) -> Parameters:
        return self._winner().spec.parameters

    @property
    def best_metrics(self) -> dict[str, float | None]:
        """The best trial's score under the primary metric's name, and its other metrics as they stood there."""
        status = self._winner().status
        others = {metric.name: metric.value for metric in status.metrics or ()}
        return {self.sweep.spec.objective.primary_metric: status.score} | others

    @property
    def mean_score(self) -> float | None:
        """That of the trials that ran to their end, such as the seeds of a rerun."""
        return statistics.fmean(scores) if (scores := self.final_scores) else None

    @property
    def score_deviation(self) -> float | None:
        """The sample standard deviation of the same scores. None if there are fewer than two."""
        return statistics.stdev(scores) if len(scores := self.final_scores) > 1 else None

    @property
    def final_scores(self) -> list[float]:
        ended = (trial.status for trial in self.trials if trial.status.phase is TrialPhase.SUCCEEDED)
        return [status.score for status in ended if status.score is not None]

    def ranked(self) -> list[SweepTrial]:
        """The best trial, then the others from the best score to the worst, then those that failed or have none."""
        place = best_first(self.sweep)
        return sorted(self.trials, key=lambda trial: place(Standing.of(trial)))

    def latest(self, count: int) -> list[SweepTrial]:
        """The best trial, then those that run, then the latest to finish."""
        best = self.best_trial

        def place(trial: SweepTrial) -> tuple[bool, bool, bool, int]:
            phase, order = trial.status.phase, trial.status.bookkeeping.finish_order or 0
            return trial is not best, phase is not TrialPhase.RUNNING, not phase.finished, -order

        return heapq.nsmallest(count, self.trials, key=place)

    def to_dataframe(self) -> pandas.DataFrame:
        """A row for each trial, with the columns of `sweepjob trials -o csv`. Needs the extra `dataframe`."""
        with needing_extra("dataframe"):
            import pandas

        return pandas.DataFrame(trial_columns(self.trials)).set_index("index")

    def _winner(self) -> SweepTrial:
        if (best := self.best_trial) is None:
            status = self.sweep.status
            raise LookupError(f"no trial has a score. The sweep is {status.phase}. {status.message or ''}".strip())
        return best


def trial_columns(trials: Sequence[SweepTrial]) -> dict[str, list[Json]]:
    """Parameters and other metrics are prefixed, so that no name can clash. None marks a gap."""
    columns: dict[str, list[Json]] = {
        "index": [trial.spec.index for trial in trials],
        "name": [trial.metadata.name for trial in trials],
        "phase": [str(trial.status.phase) for trial in trials],
    }
    columns |= _status_columns(trials, "score", "intervals")
    for group in (
        [flatten({"parameters": trial.spec.parameters}) for trial in trials],
        [{f"metrics.{metric.name}": metric.value for metric in trial.status.metrics or ()} for trial in trials],
    ):
        columns |= {name: [row.get(name) for row in group] for name in sorted(set().union(*group))}
    details = ("running_seconds", "start_time", "completion_time", "attempt", "reason", "message", "outputs")
    return columns | _status_columns(trials, *details, "code_version")


def _status_columns(trials: Sequence[SweepTrial], *fields: str) -> dict[str, list[Json]]:
    return {field: [getattr(trial.status, field) for trial in trials] for field in fields}
