"""Shows what the `stdout` source would read in a log."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from sweepjob.api.spec import SweepSpec
from sweepjob.cli.printing import print_notes
from sweepjob.engine.records import LOG_TAIL_BYTES
from sweepjob.engine.series import OtherMetrics
from sweepjob.errors import SweepError
from sweepjob.metrics.hints import explain_missing_metric
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader
from sweepjob.terminal.wording import one_line


def print_curve(spec: SweepSpec, log: BinaryIO) -> None:
    metric, source = spec.objective.primary_metric, spec.metrics.source
    if source != "stdout":
        print_notes(
            "warning", [("spec.metrics.source", f"is {source}, so trials' logs are not read: set it to stdout")]
        )
    reader, others, tail, intervals = LogReader(metric, spec.metrics.patterns), OtherMetrics(), bytearray(), 0
    for report in _reports(reader, log, tail):
        for name, value in report.values.items():
            if name != metric:
                others.append(name, value)
                continue
            header = "" if intervals else f"INTERVAL   {one_line(metric)}\n"
            intervals += 1
            sys.stdout.write(f"{header}{intervals:<8}   {value}\n")
    sys.stdout.flush()
    print_notes("warning", (("", one_line(note)) for note in reader.notes))
    if not intervals:
        raise SweepError(
            one_line(explain_missing_metric(metric, "stdout", list(others), tail.decode(errors="replace")))
        )
    if names := ", ".join(others):
        print_notes("note", [("other metrics", one_line(names))])


def _reports(reader: LogReader, log: BinaryIO, tail: bytearray) -> Iterator[Report]:
    """Leaves the end of the log in `tail`."""
    while piece := log.read(2**18):
        tail[:] = (tail + piece)[-LOG_TAIL_BYTES:]
        yield from reader.feed(piece)
    yield from reader.finish()
