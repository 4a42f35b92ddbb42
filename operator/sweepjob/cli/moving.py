"""The commands that make a new sweep of an existing one, or move one."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import click

from sweepjob.cli.options import cluster_options, name_argument, scope_options, sweep_argument
from sweepjob.cli.outcomes import follow, report_outcome
from sweepjob.errors import NotFoundError
lazy from sweepjob.api.result import SweepResult
lazy from sweepjob.client import Scope, SweepHandle, find_sweep, rerunning
lazy from sweepjob.client.exporting import export_sweep
lazy from sweepjob.client.importing import import_sweep
lazy from sweepjob.client.local import LocalSweep
lazy from sweepjob.client.pinning import read_values
lazy from sweepjob.local.running import Interrupted
lazy from sweepjob.terminal import wording


def _assignments(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if bad := [text for text in texts if text.find("=") < 1]:
        raise click.BadParameter(f"write {bad[0]!r} as NAME=VALUE")
    return dict(text.split("=", 1) for text in texts)


@click.command()
@name_argument
@click.argument("trial", required=False)
@click.option(
    "--set", "texts", multiple=True, metavar="NAME=VALUE", callback=_assignments, help="Give a parameter this value."
)
@click.option("--seeds", type=click.IntRange(min=1), metavar="N", help="Run it N times, each with another seed.")
@click.option("--seed-parameter", default="seed", metavar="NAME", help="The parameter that takes the seed.")
@click.option("--name", "new_name", metavar="NAME", help="The new sweep's name, instead of NAME-rerun-INDEX.")
@click.option("--local", "here", is_flag=True, help="Run on this machine, even if the sweep is on the cluster.")
@click.option("--folder", "project", type=click.Path(exists=True, file_okay=False), help="Run in this folder.")
@click.option("--cluster", is_flag=True, help="Look for the sweep only on the cluster.")
@cluster_options
def rerun(
    name: str,
    texts: dict[str, str],
    new_name: str | None,
    here: bool,
    project: str | None,
    scope: Scope,
    **options: Any,
) -> None:
    """Train a trial's parameters to the end, as a new sweep.

    TRIAL is an index or a name. If it is left out, the best trial is meant. Exits like `wait`.
    """
    source = _source(name.rpartition("/")[2], scope, here or project is not None, project)
    if here and not isinstance(source, LocalSweep):
        project = project or "."
    overrides = read_values(source.sweep().spec, texts)
    try:
        new = rerunning.rerun(source, overrides=overrides, name=new_name, folder=project, **options)
    except Interrupted as interruption:
        click.echo(f"note: add --name {interruption.result.sweep.metadata.name} to continue it", err=True)
        report_outcome(interruption.result, None, exit_code=128 + interruption.signal)
    try:
        if isinstance(new, LocalSweep):
            report_outcome(new.result(), None)
        click.echo(f"{new.name} submitted to {new.location}")
        follow(new)
    except click.exceptions.Exit:
        if options["seeds"]:
            _print_spread(new.result(), options["seed_parameter"])
        raise


def _source(name: str, scope: Scope, prefers_local: bool, folder: str | None) -> SweepHandle:
    if prefers_local and not scope.only_cluster:
        with suppress(NotFoundError):
            return find_sweep(name, replace(scope, local=True, folder=folder))
    return find_sweep(name, scope, certain=True)


def _print_spread(result: SweepResult, seed_parameter: str) -> None:
    if result.mean_score is None:
        return
    metric, deviation = wording.one_line(result.sweep.spec.objective.primary_metric), result.score_deviation
    spread = "" if deviation is None else f", standard deviation {wording.number(deviation)}"
    counted = f"{len(result.final_scores)} of {len(result.trials)} seeds"
    click.echo(f"{metric} over {counted}: mean {wording.number(result.mean_score)}{spread}")
    if deviation == 0:
        click.echo(f"warning: all seeds gave the same score: check that the script uses {seed_parameter}", err=True)


@click.command()
@sweep_argument
@click.option("--to", type=click.Path(dir_okay=False), metavar="FILE", help="Write here, not to standard output.")
@click.option("--files", type=click.Choice(["best", "all"]), help="Add trials' files. `best` includes checkpoints.")
def export(sweep: SweepHandle, to: str | None, files: Literal["best", "all"] | None) -> None:
    """Write a sweep and its trials as JSON, for `import`.

    It holds the template and the ends of the logs, and trials' files only with --files.
    """
    export_sweep(sweep, sys.stdout.buffer if to in (None, "-") else to, files=files)


@click.command("import")
@click.argument("file", type=click.Path(allow_dash=True, dir_okay=False))
@click.option("--name", metavar="NAME", help="Give the sweep another name.")
@click.option("--code", type=click.Path(path_type=Path), metavar="DIR", help="Start trials in a copy of this folder.")
@click.option("--image", metavar="IMAGE", help="Give the trainer this image.")
@click.option("--suspend", is_flag=True, help="Start no new trials until `resume`.")
@scope_options
def import_(file: str, scope: Scope, **options: Any) -> None:
    """Make a sweep of an export, on the cluster or on this machine.

    On a cluster, a sweep that has not ended goes on at once. An import that was interrupted runs nothing, and the same
    command finishes it.
    """
    sweep = import_sweep(sys.stdin.buffer if file == "-" else file, **options, **vars(scope))
    click.echo(f"{sweep.name} imported into {sweep.location}, with {sweep.status().trials.total} trials")
