"""The arguments and options that several commands share."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.shell_completion import CompletionItem

from sweepjob.errors import SweepError
lazy from sweepjob.client import Scope, find_sweep, list_sweeps

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

_CLUSTER_OPTIONS = (
    click.option("-n", "--namespace", metavar="NAME", help="The namespace, instead of the context's."),
    click.option("--context", metavar="NAME", help="The kubeconfig context, instead of the current one."),
    click.option("--kubeconfig", type=click.Path(dir_okay=False), help="The kubeconfig file."),
)
_PLACE_OPTIONS = (
    click.option("--cluster", is_flag=True, help="Look only on the cluster."),
    click.option("--local", is_flag=True, help="Look only on this machine."),
    click.option("--folder", type=click.Path(exists=True, file_okay=False), help="Look only in this manifest folder."),
)
_SCOPE_FIELDS = ("namespace", "context", "kubeconfig", "cluster", "local", "folder")


def manifest_argument(command: Callback) -> Callback:
    """Takes FILE, which kubectl's `-f` may precede."""
    habit = click.option("-f", is_flag=True, hidden=True, expose_value=False)
    return click.argument("file", type=click.Path(allow_dash=True))(habit(command))


def output_option(*formats: str) -> Decorator:
    help_text = "Print data in this format, instead of text."
    return click.option("-o", "--output", type=click.Choice(formats or ("json", "yaml")), help=help_text)


def cluster_options(command: Callback) -> Callback:
    """Passes `scope`, from kubectl's options."""
    return _scoped(command, _CLUSTER_OPTIONS)


def scope_options(command: Callback) -> Callback:
    """Passes `scope`, from kubectl's options and those that choose between the cluster and this machine."""
    return _scoped(command, _CLUSTER_OPTIONS + _PLACE_OPTIONS)


def sweep_argument(command: Callback, *, certain: bool = False) -> Callback:
    """Takes NAME and the scope's options, and passes `sweep`, a SweepHandle."""

    @wraps(command)
    def with_sweep(name: str, scope: Scope, **others: Any) -> None:
        command(sweep=find_sweep(name.rpartition("/")[2], scope, certain=certain), **others)

    return name_argument(scope_options(with_sweep))


def name_argument(command: Callback) -> Callback:
    return click.argument("name", shell_complete=_complete_name)(command)


def sweep_to_change(command: Callback) -> Callback:
    """Like `sweep_argument`, but never guesses that a local sweep is meant."""
    return sweep_argument(command, certain=True)


def _scoped(command: Callback, options: tuple[Decorator, ...]) -> Callback:
    @wraps(command)
    def with_scope(**arguments: Any) -> None:
        scope = _take_scope(arguments)
        command(scope=scope, **arguments)

    scoped: Callback = with_scope
    for option in reversed(options):
        scoped = option(scoped)
    return scoped


def _take_scope(arguments: dict[str, Any]) -> Scope:
    return Scope(**{field: arguments.pop(field) for field in _SCOPE_FIELDS if field in arguments})


def _complete_name(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
    logging.disable()
    try:
        names = {listed.handle.name for listed in list_sweeps(_take_scope(dict(context.params)))}
    except SweepError:
        return []
    finally:
        logging.disable(logging.NOTSET)
    return [CompletionItem(name) for name in sorted(names) if name.startswith(start)]
