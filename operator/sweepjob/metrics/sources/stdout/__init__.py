"""The `stdout` source: metrics in what a training script prints."""

from sweepjob.metrics.sources.stdout.reader import LogReader

__all__ = ["LogReader"]
