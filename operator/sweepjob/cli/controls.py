"""The commands that change a sweep."""

import click

from sweepjob.cli.options import sweep_to_change
lazy from sweepjob.client import SweepHandle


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
def cancel(sweep: SweepHandle) -> None:
    """End a sweep for good, and keep its results."""
    outcome = "cancelled" if sweep.cancel() else f"had already ended: {sweep.status().phase}"
    click.echo(f"{sweep.name} {outcome}")


@click.command()
@sweep_to_change
def delete(sweep: SweepHandle) -> None:
    """Remove a sweep and its trials.

    A local sweep's output folders go with it. Those on a volume claim stay.
    """
    sweep.delete()
    click.echo(f"{sweep.name} deleted from {sweep.location}")
