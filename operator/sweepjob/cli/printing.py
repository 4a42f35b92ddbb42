"""Writes data and plain tables to standard output, as kubectl would."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click


def print_data(data: Any, output: str) -> None:
    if output == "json":
        click.echo(json.dumps(data, indent=2))
    else:
        from sweepjob.api.documents import dump_yaml

        click.echo(dump_yaml(data), nl=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns are never cut or wrapped, so each row stays one line for `grep`."""
    lines = [[cell or "-" for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def print_notes(kind: str, notes: Iterable[tuple[str, str]]) -> None:
    for field, sentence in notes:
        click.echo(f"{kind}: {field}: {sentence}" if field else f"{kind}: {sentence}", err=True)
