"""A sweep together with its trials: what every runner and client hands back."""

from sweepjob.api.base import Model
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial


class SweepResult(Model):
    """`to_dict()` gives `{"sweep": SweepJob, "trials": [SweepTrial, ...]}`, with the trials in index order."""

    sweep: SweepJob
    trials: list[SweepTrial]

    @property
    def best_trial(self) -> SweepTrial | None:
        best = self.sweep.status.best_trial
        return next((trial for trial in self.trials if best and trial.metadata.name == best.name), None)
