"""Sends the spool's reports over a channel, on a thread of its own so that nothing waits for the operator."""

import os
import sys
import threading
import time

from sweepjob.metrics.batch import Batch, Receipt
from sweepjob.sidecar.channels import Channel, DeliveryError
from sweepjob.sidecar.spool import Spool

_BATCH_BYTES = 64 * 1024
"""Suits an annotation, and holds the longest notes and parameters together with the largest report."""
_FIRST_BACKOFF = 0.1
_MAX_BACKOFF = 5


def fill(spool: Spool, envelope: Batch, first: int) -> Batch:
    """The envelope with the reports from `first` on that fit. It is final only if none is left out."""
    batch = envelope._replace(first=first, final=False)
    batch = batch._replace(reports=spool.read(first, _BATCH_BYTES - len(batch.encode())))
    return batch._replace(final=envelope.final and batch.end == spool.end)


class Relay:
    def __init__(self, spool: Spool, channel: Channel) -> None:
        self._spool = spool
        self._channel = channel
        self._envelope = Batch(0, [])
        self._receipt = Receipt(0, 0)
        self._changed = threading.Event()
        self._ending = threading.Event()
        self._abandoned = False
        self._spool_lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def update(self, envelope: Batch) -> None:
        """Call this after adding to the spool, or when the notes change. The envelope holds no reports."""
        self._envelope = envelope
        self._changed.set()
        if envelope.final:
            self._ending.set()

    def abandon(self, timeout: float) -> None:
        """Waits a little for the final batch to go out. After this, the spool is left alone."""
        self._thread.join(timeout)
        with self._spool_lock:
            self._abandoned = True
        if self._thread.is_alive():
            self._say_undelivered("no answer in time")

    def _say_undelivered(self, cause: object) -> None:
        say(f"The last reports did not reach {self._channel.peer}: {cause}. They follow in this log.")

    def _run(self) -> None:
        channel, due, failures = self._channel, 0.0, 0
        while True:
            self._changed.clear()
            with self._spool_lock:
                if self._abandoned:
                    return
                envelope = self._envelope
                first = min(max(channel.first(self._receipt), self._spool.start), self._spool.end)
                batch = fill(self._spool, envelope, first)
            due = max(due, time.monotonic() - channel.burst * channel.interval) + channel.interval
            try:
                self._accept(channel.send(batch))
            except DeliveryError as error:
                if envelope.final:
                    self._say_undelivered(error)
                    return
                failures = self._back_off(error, failures)
                continue
            if failures:
                say(f"Reached {channel.peer}.")
                failures = 0
            stuck = channel.first(self._receipt) <= first
            if envelope.final and (stuck or (batch.final and self._receipt.received >= batch.end)):
                return
            self._pause(due, stuck)

    def _accept(self, receipt: Receipt) -> None:
        with self._spool_lock:
            self._receipt = receipt
            if not self._abandoned:
                self._spool.forget(receipt.stored)

    def _back_off(self, error: DeliveryError, failures: int) -> int:
        if error.retry_after is not None:
            self._ending.wait(max(error.retry_after, _FIRST_BACKOFF))
            return failures
        if not failures:
            say(f"Cannot report to {self._channel.peer}: {error}. Training goes on; reports are kept and sent later.")
        self._ending.wait(backoff(failures))
        return failures + 1

    def _pause(self, due: float, stuck: bool) -> None:
        if self._receipt.received >= self._spool.end:
            with self._spool_lock:
                unstored_bytes = self._spool.bytes_from(self._spool.start)
            self._changed.wait(self._channel.reminder(unstored_bytes))
        elif stuck:
            self._ending.wait(self._channel.interval)
        self._ending.wait(due - time.monotonic())


def backoff(failures: int) -> float:
    jitter = 0.5 + os.urandom(1)[0] / 510  # Or every pod would greet a restarted operator at once.
    return min(_FIRST_BACKOFF * 2.0 ** min(failures, 10), _MAX_BACKOFF) * jitter


def say(line: str) -> None:
    # One write, so that another thread's message cannot land inside a batch.
    sys.stdout.buffer.write(line.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()
