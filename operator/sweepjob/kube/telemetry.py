"""The operator's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

from sweepjob.api.base import Json
from sweepjob.engine.savings import full_run, seconds_saved
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial

_LATENCIES = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_RECENT_TRIALS = 200

LEADER = Gauge("sweepjob_leader", "1 on the replica that holds the Lease.")
TRIALS = Counter("sweepjob_trials", "Trials that finished, by phase.", ["namespace", "outcome"])
INTERRUPTIONS = Counter("sweepjob_interruptions", "Attempts lost to evictions and the like.", ["namespace"])
GPU_SECONDS_USED = Counter("sweepjob_gpu_seconds_used", "GPU time of the trials that finished.", ["namespace"])
GPU_SECONDS_SAVED = Counter("sweepjob_gpu_seconds_saved", "Estimated GPU time saved by stopping.", ["namespace"])
BATCHES = Counter("sweepjob_report_batches", "Requests to the report endpoint, by HTTP status.", ["code"])
API_REQUESTS = Counter("sweepjob_api_requests", "Requests to the API server.", ["method", "resource"])
WATCH_RESTARTS = Counter("sweepjob_watch_restarts", "How often the watches died and were started again.")
RECONCILE_SECONDS = Histogram("sweepjob_reconcile_seconds", "Time to reconcile a sweep.", buckets=_LATENCIES)
DECISION_SECONDS = Histogram(
    "sweepjob_decision_seconds", "From the report that stops a trial to its deletion request.", buckets=_LATENCIES
)


class Accountant:
    """Counts a sweep's trials as they finish. Savings are known only once some trial has run to its end."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._counted = len(sweep.finished)
        self._unestimated: list[Trial] = []

    def update(self) -> None:
        sweep = self._sweep
        # Raising a limit can take trials back.
        self._counted = min(self._counted, len(sweep.finished))
        if not (trials := sweep.finished[self._counted :]):
            return
        self._counted += len(trials)
        namespace, gpus = sweep.metadata.namespace, sweep.spec.trial.nodes * _gpus(sweep.spec.trial.template)
        for trial in trials:
            TRIALS.labels(namespace, trial.phase).inc()
            GPU_SECONDS_USED.labels(namespace).inc(gpus * trial.running_seconds)
        self._unestimated += trials
        if (full := full_run(sweep.finished[-_RECENT_TRIALS:])) is not None:
            GPU_SECONDS_SAVED.labels(namespace).inc(gpus * sum(seconds_saved(one, full) for one in self._unestimated))
            self._unestimated.clear()


def _gpus(template: Json) -> int:
    """Counts `nvidia.com/gpu`, `amd.com/gpu` and their like."""
    containers = template.get("spec", {}).get("containers", ())
    limits = (limit for container in containers for limit in container.get("resources", {}).get("limits", {}).items())
    return sum(int(amount) for name, amount in limits if name.endswith("/gpu") and str(amount).isdecimal())
