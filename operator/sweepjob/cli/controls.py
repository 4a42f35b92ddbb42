"""The commands that change a sweep."""

from pathlib import Path

import click

from sweepjob.cli.options import sweep_to_change
from sweepjob.cli.outcomes import follow, run_here
lazy from sweepjob.api.reasons import SweepReason
lazy from sweepjob.client import SweepHandle
lazy from sweepjob.client.local import LocalSweep

_TRIALS_LISTED = 10


@click.command()
@sweep_to_change
def suspend(sweep: SweepHandle) -> None:
    """Start no new trials. Running ones go on."""
    sweep.suspend()
    click.echo(f"{sweep.name} suspended")


@click.command()
@sweep_to_change
def resume(sweep: SweepHandle) -> None:
    """Let a suspended sweep start trials again."""
    sweep.resume()
    click.echo(f"{sweep.name} resumed")


@click.command()
@sweep_to_change
@click.argument("trial")
def stop(sweep: SweepHandle, trial: str) -> None:
    """Stop one trial, given by index or name. The sweep goes on."""
    sweep.stop(trial)
    click.echo(f"trial {trial} of {sweep.name} stopped")


@click.command()
@sweep_to_change
@click.argument("trials", nargs=-1, metavar="[TRIAL]...")
@click.option("--failed", is_flag=True, help="Run the failed trials again, besides those that are named.")
@click.option("--code", type=click.Path(path_type=Path), metavar="DIR", help="From now on, start trials in this code.")
@click.option("-w", "--watch", is_flag=True, help="Follow the sweep to its end, as `watch` does.")
def retry(sweep: SweepHandle, trials: tuple[str, ...], failed: bool, code: Path | None, watch: bool) -> None:
    """Run failed or chosen trials again, in the same sweep.

    TRIAL is an index or a name. With none, the failed trials are meant. They start afresh, and cost nothing of
    maxTotalTrials. A sweep that has ended continues: a local one in this process, as with `run`.
    """
    indices = sweep.retry(*trials, failed=failed, code=code)
    listed = ", ".join(map(str, indices[:_TRIALS_LISTED])) + (", ..." if len(indices) > _TRIALS_LISTED else "")
    click.echo(f"{sweep.name} retries {len(indices)} {'trial' if len(indices) == 1 else 'trials'}: {listed}")
    if isinstance(sweep, LocalSweep) and (job := sweep.sweep()).status.reason == SweepReason.INTERRUPTED:
        run_here(job, Path(sweep.location))
    if watch:
        follow(sweep)


@click.command()
@sweep_to_change
def cancel(sweep: SweepHandle) -> None:
    """End a sweep for good, and keep its results."""
    outcome = "cancelled" if sweep.cancel() else f"had already ended: {sweep.status().phase}"
    click.echo(f"{sweep.name} {outcome}")


@click.command()
@sweep_to_change
def delete(sweep: SweepHandle) -> None:
    """Remove a sweep and its trials.

    Its trials' files go with it, unless they are in a bucket or on a claim of yours.
    """
    sweep.delete()
    click.echo(f"{sweep.name} deleted from {sweep.location}")
