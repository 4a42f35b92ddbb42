"""The command that puts sweeps, or trials, side by side."""

from collections.abc import Iterable, Sequence
from typing import Any

import click

from sweepjob.cli.options import Callback, name_argument, output_option, scope_options
from sweepjob.cli.printing import print_data, print_table
lazy from sweepjob.analysis.comparison import Comparison, compare_sweeps, compare_trials
lazy from sweepjob.client import Scope, SweepHandle, find_sweep
lazy from sweepjob.terminal import wording


def names_argument(command: Callback) -> Callback:
    """Passes `name`, the `others` after it, and `scope`."""
    return name_argument(click.argument("others", nargs=-1, metavar="[NAME]...")(scope_options(command)))


def find_sweeps(names: Iterable[str], scope: Scope) -> list[SweepHandle]:
    return [find_sweep(name, scope) for name in dict.fromkeys(name.rpartition("/")[2] for name in names)]


@click.command()
@names_argument
@click.option("--trial", "trials", multiple=True, metavar="TRIAL", help="Compare these trials of one sweep instead.")
@output_option()
def compare(name: str, others: Sequence[str], scope: Scope, trials: Sequence[str], output: str | None) -> None:
    """Show sweeps side by side: results, best trials and what differs in their manifests.

    `report` with the same names draws them.
    """
    first, *rest = sweeps = find_sweeps([name, *others], scope)
    if bool(rest) == bool(trials):
        raise click.UsageError("name several sweeps, or one sweep and a --trial for each of the trials to compare")
    if trials:
        comparison = compare_trials(first.sweep(), [first.trial(trial) for trial in trials])
    else:
        comparison = compare_sweeps([sweep.result() for sweep in sweeps])
    if output:
        print_data(comparison.to_dict(), output)
    else:
        _print(comparison, "" if trials else "BEST TRIAL'S ")


def _print(comparison: Comparison, whose: str) -> None:
    sections = {
        "RESULT": comparison.results,
        f"{whose}PARAMETERS": comparison.parameters,
        f"{whose}METRICS": comparison.metrics,
        "MANIFEST": comparison.differences,
    }
    for number, (title, lines) in enumerate((title, lines) for title, lines in sections.items() if lines):
        click.echo(nl=number > 0)
        print_table([title, *comparison.names], ([_cell(each) for each in (line.name, *line.values)] for line in lines))


def _cell(value: Any) -> str:
    return wording.number(value) if isinstance(value, float | None) else wording.one_line(str(value))
