"""The operator's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

_LATENCIES = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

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
