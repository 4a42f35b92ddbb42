"""Reads a whole log as the `stdout` source does."""

from sweepjob.metrics.sources.stdout import LogReader


def read(log, name="acc", patterns=None):
    """The reports and the notes."""
    reader = LogReader(name, patterns)
    return reader.feed(log.encode() if isinstance(log, str) else log) + reader.finish(), reader.notes


def points(reports, name):
    """Each interval's value, epoch and step."""
    return [(values[name], values.get("epoch"), step) for values, step in reports if name in values]
