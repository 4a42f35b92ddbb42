"""Counts a sweep's trials and their GPU time as they finish."""

from collections import deque

from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import TrialStatus
from sweepjob.engine.savings import full_run, seconds_saved
from sweepjob.kube import telemetry
from sweepjob.launch.resources import gpus_per_trial

_RECENT_TRIALS = 200
_BULK = dict.fromkeys(("curve", "metrics", "log_tail", "spans"))


class Accountant:
    """Savings are known only once some trial has run to its end."""

    def __init__(self) -> None:
        self._recent: deque[TrialStatus] = deque(maxlen=_RECENT_TRIALS)
        self._unestimated: list[TrialStatus] = []

    def count(self, job: SweepJob, finished: TrialStatus) -> None:
        namespace, gpus, trial = (
            job.metadata.namespace,
            gpus_per_trial(job.spec.trial),
            finished.model_copy(update=_BULK),
        )
        telemetry.TRIALS.labels(namespace, trial.phase).inc()
        telemetry.GPU_SECONDS_USED.labels(namespace).inc(gpus * trial.own_seconds)
        self._recent.append(trial)
        self._unestimated.append(trial)
        if (full := full_run(self._recent)) is not None:
            saved = sum(seconds_saved(each, full) for each in self._unestimated)
            telemetry.GPU_SECONDS_SAVED.labels(namespace).inc(gpus * saved)
            self._unestimated.clear()
