"""Leaves the reports that are not stored yet in the sidecar's log, where the operator can still read them."""

from collections.abc import Iterator

from sweepjob.metrics.batch import LOG_PREFIX, Batch
from sweepjob.sidecar.relay import fill
from sweepjob.sidecar.spool import Spool, only

# The API serves only what a log gained since its last rotation, which the kubelet starts at 10 MiB.
MAX_LOG_BYTES = 9 * 1024 * 1024


def leftover_lines(spool: Spool, envelope: Batch, primary_metric: str) -> Iterator[str]:
    """If the whole is too large for a log, the oldest batches lose all but the primary metric."""
    first = spool.start
    excess = spool.bytes_from(first) - MAX_LOG_BYTES
    if excess > 0:
        note = "Many reports never reached the operator, so the oldest of them kept only the primary metric."
        envelope = envelope._replace(notes=(note, *envelope.notes))
    while True:
        batch = fill(spool, envelope, first)
        first = batch.end
        if first == spool.end:
            yield LOG_PREFIX + batch.encode()
            return
        batch = batch._replace(notes=(), parameters={})
        line = batch.encode()
        if excess > 0:
            excess -= len(line)
            line = batch._replace(reports=[only(primary_metric, report) for report in batch.reports]).encode()
            excess += len(line)
        yield LOG_PREFIX + line
