"""The commands that read a sweep."""

import heapq
import re
import signal
import sys
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import click

from sweepjob.cli.options import output_option, scope_options, sweep_argument
from sweepjob.cli.outcomes import NOT_ENDED, follow, report_outcome
from sweepjob.cli.printing import print_data, print_list, print_notes, print_table
from sweepjob.errors import NotFoundError
lazy from sweepjob.analysis.compute import running_time
lazy from sweepjob.api.base import DURATION_PATTERN, seconds
lazy from sweepjob.api.result import SweepResult
lazy from sweepjob.client import Scope, SweepHandle, list_sweeps
lazy from sweepjob.client.arguments import arguments, for_shell
lazy from sweepjob.terminal import tables, wording

_PHASES = ("Pending", "Running", "Paused", "Succeeded", "Stopped", "Failed", "Cancelled")


@click.command("list")
@click.option("-A", "--all-namespaces", is_flag=True, help="List the sweeps of every namespace.")
@output_option()
@scope_options
def list_(all_namespaces: bool, output: str | None, scope: Scope) -> None:
    """List the sweeps on this machine and on the cluster."""
    found = list_sweeps(scope, all_namespaces=all_namespaces)
    if output:
        print_list((listed.manifest for listed in found), output)
        return
    if not found:
        click.echo("No sweeps found.", err=True)
        return
    rows = []
    for listed in found:
        status, created = listed.status, datetime.fromisoformat(listed.manifest["metadata"]["creationTimestamp"])
        best = wording.number(status.best_trial.score if status.best_trial else None)
        age = (datetime.now(UTC) - created).total_seconds()
        standing = [status.phase, status.progress or "", str(status.trials.running), best]
        rows.append([listed.handle.name, *standing, status.reason or "", wording.duration(age), listed.handle.location])
    print_table(["NAME", "PHASE", "TRIALS", "RUNNING", "BEST", "REASON", "AGE", "WHERE"], rows)


@click.command()
@sweep_argument
def watch(sweep: SweepHandle) -> None:
    """Follow a sweep to its end in a live table.

    Ctrl-C leaves the sweep running. Exits like `wait`.
    """
    follow(sweep)


@click.command()
@sweep_argument
@click.option("--timeout", metavar="DURATION", help="Give up after this long, such as 90s or 1h30m.")
@output_option()
def wait(sweep: SweepHandle, timeout: str | None, output: str | None) -> None:
    """Wait for a sweep to end.

    Exits with 0 if it succeeded, 3 if it failed, 4 if it was cancelled, and 5 if the time ran out.
    """
    if timeout is not None and not re.fullmatch(DURATION_PATTERN, timeout):
        raise click.BadParameter("write it like 90s, 1h30m or 2d", param_hint="--timeout")
    try:
        result = sweep.wait(None if timeout is None else seconds(timeout))
    except TimeoutError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(NOT_ENDED)
    report_outcome(result, output)


@click.command()
@sweep_argument
@click.option(
    "--sort",
    type=click.Choice(["score", "index", "time"]),
    default="score",
    help="The best come first unless this says otherwise.",
)
@click.option(
    "--phase",
    type=click.Choice(_PHASES, case_sensitive=False),
    multiple=True,
    metavar="PHASE",
    help="Only trials in this phase.",
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N.")
@output_option("json", "yaml", "csv")
def trials(sweep: SweepHandle, sort: str, phase: tuple[str, ...], limit: int | None, output: str | None) -> None:
    """List a sweep's trials, the best first."""
    job, now = sweep.sweep(), datetime.now(UTC)
    wanted = (lambda standing: standing.phase in phase) if phase else None
    if sort == "score":
        chosen = sweep.ranked(job, wanted, limit)
    elif sort == "index":
        chosen = list(islice(sweep.trials(job, wanted), limit))
    else:
        found = sweep.trials(job, wanted)
        chosen = heapq.nlargest(limit or sys.maxsize, found, key=lambda trial: running_time(trial.status, now))
    if output == "csv":
        click.echo(tables.to_csv(chosen).encode(), nl=False)
    elif output:
        print_list((trial.to_dict() for trial in chosen), output)
    elif chosen:
        print_table(
            *tables.to_text(chosen, job.spec.objective.primary_metric, now, is_mixed=bool(job.status.code_versions))
        )
    else:
        click.echo("No trials found.", err=True)


@click.command()
@sweep_argument
@output_option("json", "yaml", "args", "hydra")
def best(sweep: SweepHandle, output: str | None) -> None:
    """Show the best trial, with its parameters and metrics.

    -o args and -o hydra print only its parameters, as flags or as Hydra's overrides, quoted for a shell.
    """
    job = sweep.sweep()
    if (summary := job.status.best_trial) is None:
        raise NotFoundError(f"the sweep {sweep.name!r} has no best trial: none has reported a score")
    if not job.status.phase.finished:
        click.echo(f"note: the sweep is {job.status.phase}, so this may change", err=True)
    print_notes("warning", (("", warning) for warning in job.status.warnings or ()))
    if output in ("args", "hydra"):
        click.echo(for_shell(arguments(job.spec, summary.parameters, "args" if output == "args" else "hydra")))
        return
    metrics = SweepResult(sweep=job, trials=[sweep.trial(summary.name)]).best_metrics
    print_data(summary.to_dict() | {"metrics": metrics}, output or "yaml")


@click.command()
@sweep_argument
@click.argument("trial", required=False)
@click.option("--attempt", type=int, metavar="N", help="Which attempt, counted from 1. If unset, the latest.")
@click.option("--node", type=int, metavar="N", help="Only that pod of a multi-node trial, counted from 0.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the trial ends.")
def logs(sweep: SweepHandle, trial: str | None, attempt: int | None, node: int | None, follow: bool) -> None:
    """Print a trial's log, also after its pod has gone.

    TRIAL is an index or a name. If it is left out, the best trial is meant. Of a very long log, the start and the
    end are kept.
    """
    for piece in sweep.logs(trial, attempt=attempt, node=node, follow=follow):
        click.echo(piece, nl=False)


@click.command()
@sweep_argument
@click.argument("trial", required=False)
@click.option(
    "--to", type=click.Path(path_type=Path), metavar="DIR", help="A new or empty folder. If unset, the trial's name."
)
def download(sweep: SweepHandle, trial: str | None, to: Path | None) -> None:
    """Copy a trial's output folder to this machine.

    TRIAL is an index or a name. If it is left out, the best trial is meant.
    """
    # SIGTERM and a closed terminal must remove the pod that reads the volume, as Ctrl-C does.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    name = sweep.trial(trial).metadata.name
    click.echo(sweep.download(to or Path(name), name))
