"""Tab completion for `kubectl sweep`."""

import sys

import click
from click.shell_completion import ShellComplete

from sweepjob.cli.group import main

# The last line of an answer to kubectl says whether the shell should offer file names too.
_WITH_FILES, _WITHOUT_FILES = ":0", ":4"


def complete_for_kubectl() -> None:
    """The program `kubectl_complete-sweep`, which kubectl calls with the words typed so far."""
    *words, start = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "kubectl sweep", "").get_completions(words, start)
    offers = [item.value for item in items if item.type == "plain"]
    click.echo("\n".join([*offers, _WITHOUT_FILES if len(offers) == len(items) else _WITH_FILES]))
