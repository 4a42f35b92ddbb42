"""Tells which metrics a log shows, whatever the primary one is."""

from collections import Counter

from sweepjob.metrics.sources.stdout.reader import LogReader

_LINES_READ = 200


def printed_metrics(primary_metric: str, log_tail: str) -> Counter[str]:
    """How many of the last lines show each. A reader keeps little before its first interval, so each line gets one."""
    counts: Counter[str] = Counter()
    for line in log_tail.encode(errors="replace").split(b"\n")[-_LINES_READ:]:
        reader = LogReader(primary_metric)
        counts.update({name for report in reader.feed(line) + reader.finish() for name in report.values})
    return counts
