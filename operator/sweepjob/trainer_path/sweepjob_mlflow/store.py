"""The tracking store that MLflow loads for `http` addresses, through the entry point in this plugin's dist-info."""

# mypy: allow-untyped-calls

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlflow.entities import Metric
from mlflow.store.tracking.rest_store import RestStore
from mlflow.tracking._tracking_service.utils import _get_rest_store
from mlflow.utils.async_logging.async_logging_queue import AsyncLoggingQueue
from sweepjob_log import is_rank_zero

from . import JOURNAL_FILE, JOURNALED, encode_entry, open_journal

_SENDING_THREADS = "MLFLOW_ASYNC_LOGGING_THREADPOOL_SIZE"


def open_store(store_uri: str, **options: Any) -> Any:
    """For any address but the trial's own, this is the store that MLflow would use anyway."""
    pushes = os.environ.get("SWEEP_METRICS_FILE")
    if not pushes or os.environ.get("SWEEP_METRICS_URL") != store_uri.rstrip("/") + "/metrics":
        return _get_rest_store(store_uri, **options)
    if os.environ.get(_SENDING_THREADS) == "1":
        del os.environ[_SENDING_THREADS]  # That keeps the order for clients without this plugin, but is slow.
    plain = _get_rest_store(store_uri.rstrip("/") + JOURNALED, **options)
    return JournalingStore(plain, Path(pushes).with_name(JOURNAL_FILE))


class JournalingStore(RestStore):
    """Sends every call on as usual, so that a server behind the trial still gets all of them."""

    def __init__(self, plain: RestStore, journal: Path) -> None:
        super().__init__(plain.get_host_creds)
        # What is queued is in the journal already.
        self._async_logging_queue = AsyncLoggingQueue(plain.log_batch)
        self._journal = journal
        self._is_rank_zero = True

    def log_metric(self, run_id: str, metric: Metric) -> Any:
        self._write(run_id, [metric])
        return super().log_metric(run_id, metric)

    def log_batch(self, run_id: str, metrics: Sequence[Metric], *others: Any, **named: Any) -> Any:
        self._write(run_id, metrics)
        return super().log_batch(run_id, metrics, *others, **named)

    def log_batch_async(self, run_id: str, metrics: Sequence[Metric], *others: Any, **named: Any) -> Any:
        self._write(run_id, metrics)
        return super().log_batch_async(run_id, metrics, *others, **named)

    def _write(self, run_id: str, metrics: Sequence[Metric]) -> None:
        # A process keeps its rank after it has left its process group.
        self._is_rank_zero = self._is_rank_zero and is_rank_zero()
        try:
            points = [_point(metric) for metric in metrics]
        except (TypeError, ValueError):
            return  # MLflow cannot send these either, and says so in its own way.
        if points:
            with os.fdopen(open_journal(self._journal), "ab", buffering=0) as journal:
                journal.write(encode_entry(run_id, points, os.getpid(), is_rank_zero=self._is_rank_zero))


def _point(metric: Metric) -> tuple[str, float, int, int, bool]:
    sent = metric.to_proto()
    return sent.key, sent.value, sent.timestamp, sent.step, bool(getattr(sent, "model_id", ""))  # New in MLflow 3.
