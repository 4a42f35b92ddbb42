"""Follows a sweep to its end, and tells a person and a pipeline how it went."""

from typing import NoReturn

import click
lazy from rich.console import Console

from sweepjob.cli.printing import print_data
lazy from sweepjob.api.reasons import SweepReason
lazy from sweepjob.api.result import SweepResult
lazy from sweepjob.client import SweepHandle
lazy from sweepjob.terminal.progress import conclusion, progress

# 1 is any error and 2 a wrong option.
EXIT_CODES = {"Succeeded": 0, "Failed": 3, "Cancelled": 4}
NOT_ENDED = 5


def follow(sweep: SweepHandle) -> SweepResult:
    """Until it has ended or, if it is a local one, no process runs it any more."""
    with progress(Console()) as show:
        for result in sweep.watch():
            show(result)
            job = result.sweep
            is_current = job.status.observed_generation == job.metadata.generation
            if (job.status.phase.finished and is_current) or job.status.reason == SweepReason.INTERRUPTED:
                break
    return result


def report_outcome(result: SweepResult, output: str | None, exit_code: int | None = None) -> NoReturn:
    if output:
        print_data(result.to_dict(), output)
    for line in conclusion(result):
        click.echo(line, err=output is not None or line.startswith("warning"))
    raise click.exceptions.Exit(exit_code or EXIT_CODES.get(result.sweep.status.phase, NOT_ENDED))
