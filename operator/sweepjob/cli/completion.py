"""Tab completion, for shells and for `kubectl sweep`."""

import sys

import click
from click.shell_completion import ShellComplete, get_completion_class

# The last line of an answer to kubectl says whether the shell should offer file names too.
_WITH_FILES, _WITHOUT_FILES = ":0", ":4"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    In bash, for one: source <(sweepjob completion bash)
    """
    dialect = get_completion_class(shell) or ShellComplete
    click.echo(dialect(context.find_root().command, {}, "sweepjob", "_SWEEPJOB_COMPLETE").source())


def complete_for_kubectl() -> None:
    """The program `kubectl_complete-sweep`, which kubectl calls with the words typed so far."""
    from sweepjob.cli.group import main

    *words, start = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "kubectl sweep", "").get_completions(words, start)
    offers = [item.value for item in items if item.type == "plain"]
    click.echo("\n".join([*offers, _WITHOUT_FILES if len(offers) == len(items) else _WITH_FILES]))


COMMANDS = (completion,)
