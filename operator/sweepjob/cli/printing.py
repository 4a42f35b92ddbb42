"""Writes data and plain tables to standard output, as kubectl would."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import click

lazy from sweepjob.manifest.documents import dump_yaml


def print_data(data: Any, output: str) -> None:
    if output == "json":
        click.echo(json.dumps(data, indent=2))
    else:
        click.echo(dump_yaml(data), nl=False)


def print_list(items: Iterable[Any], output: str) -> None:
    """A Kubernetes `List`. YAML is written an item at a time, as all at once takes many times the memory."""
    header, items = {"apiVersion": "v1", "kind": "List"}, iter(items)
    print_data(header | {"items": list(islice(items, 1 if output == "yaml" else None))}, output)
    for item in items:
        print_data([item], output)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns are never cut or wrapped, so each row stays one line for `grep`."""
    lines = [[cell or "-" for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("   ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines))


def print_notes(kind: str, notes: Iterable[tuple[str, str]]) -> None:
    for field, sentence in notes:
        click.echo(f"{kind}: {field}: {sentence}" if field else f"{kind}: {sentence}", err=True)
