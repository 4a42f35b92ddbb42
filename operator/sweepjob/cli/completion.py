"""Tab completion for shells."""

import click
from click.shell_completion import ShellComplete, get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    In bash, for one: source <(sweepjob completion bash)
    """
    dialect = get_completion_class(shell) or ShellComplete
    click.echo(dialect(context.find_root().command, {}, "sweepjob", "_SWEEPJOB_COMPLETE").source())
