"""Follows a sweep to its end, and tells a person and a pipeline how it went."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NoReturn

import click
lazy from rich.console import Console

from sweepjob.cli.printing import print_data
lazy from sweepjob.api.reasons import SweepReason
lazy from sweepjob.api.result import SweepResult
lazy from sweepjob.api.sweep import SweepJob
lazy from sweepjob.client.handle import SweepHandle, patiently
lazy from sweepjob.local.running import Interrupted, run_locally
lazy from sweepjob.terminal.progress import conclusion, progress
lazy from sweepjob.terminal.screen import MOST_ROWS

# 1 is any error and 2 a wrong option.
EXIT_CODES = {"Succeeded": 0, "Failed": 3, "Cancelled": 4}
NOT_ENDED = 5


def follow(sweep: SweepHandle) -> NoReturn:
    """Until it has ended or, if it is a local one, no process runs it any more."""
    with progress(Console(), sweep.trials) as show:
        for result in sweep.watch_latest(MOST_ROWS):
            patiently(partial(show, result))
            job = result.sweep
            if job.status.has_ended(job.metadata.generation) or job.status.reason == SweepReason.INTERRUPTED:
                break
    _exit(job, patiently(lambda: list(conclusion(job, sweep.trials(job)))))


def run_here(job: SweepJob, folder: Path, *, restart: bool = False, output: str | None = None) -> NoReturn:
    try:
        with progress(Console(stderr=True)) as show:
            result = run_locally(job, folder, restart=restart, show=show)
    except Interrupted as interruption:
        report_outcome(interruption.result, output, exit_code=128 + interruption.signal)
    report_outcome(result, output)


def report_outcome(result: SweepResult, output: str | None, exit_code: int | None = None) -> NoReturn:
    if output:
        print_data(result.to_dict(), output)
    _exit(result.sweep, conclusion(result.sweep, result.trials), exit_code, aside=output is not None)


def _exit(job: SweepJob, lines: Iterable[str], code: int | None = None, *, aside: bool = False) -> NoReturn:
    for line in lines:
        click.echo(line, err=aside or line.startswith("warning"))
    raise click.exceptions.Exit(code or EXIT_CODES.get(job.status.phase, NOT_ENDED))
