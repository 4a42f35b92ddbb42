"""The commands that draw a sweep."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
lazy import asyncio
lazy import threading
lazy import webbrowser

import click

from sweepjob.cli.comparing import find_sweeps, names_argument
from sweepjob.cli.options import scope_options
from sweepjob.errors import SweepError, needing_extra
lazy from sweepjob.client import Scope, SweepHandle, find_sweep, list_sweeps


@click.command()
@click.argument("name", required=False)
@scope_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1, instead of a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser.")
@click.option("--read-only", is_flag=True, help="Let the page change nothing.")
def dashboard(name: str | None, scope: Scope, port: int, browser: bool, read_only: bool) -> None:
    """Show and steer a sweep, or all, live in a browser."""
    with needing_extra("plots"):
        from sweepjob.dashboard.server import DashboardServer

    def newest_first() -> list[SweepHandle]:
        listed = list_sweeps(scope)
        listed.sort(key=lambda each: each.manifest["metadata"].get("creationTimestamp", ""), reverse=True)
        return [each.handle for each in listed]

    # Without a sweep or a cluster, this fails here and not in the browser.
    found = [find_sweep(name.rpartition("/")[2], scope)] if name else newest_first()
    logging.disable(logging.WARNING)  # Each later listing would repeat the warnings of the first.
    click.get_current_context().call_on_close(lambda: logging.disable(logging.NOTSET))
    try:
        server = DashboardServer((lambda: found) if name else newest_first, port, read_only=read_only)
    except OSError as error:
        raise SweepError(
            f"cannot listen on port {port} ({error.strerror}): choose another, or leave out --port"
        ) from None
    with suppress(KeyboardInterrupt):
        click.echo(server.url)
        rights = "see" if read_only else "see and steer"
        click.echo(
            f"Whoever has this address can {rights} the sweeps from this machine. Press Ctrl-C to stop.", err=True
        )
        if browser:
            threading.Thread(target=webbrowser.open, args=(server.invitation_url,), daemon=True).start()
        asyncio.run(server.serve())


@click.command()
@names_argument
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), help="The file to write, instead of NAME.html."
)
@click.option("--logs", is_flag=True, help="Include the end of each trial's log, and the messages that may quote it.")
def report(name: str, others: Sequence[str], scope: Scope, output: str | None, logs: bool) -> None:
    """Write a sweep's pictures as one HTML file, which opens offline.

    With several names, the file compares those sweeps.
    """
    with needing_extra("plots"):
        from sweepjob.dashboard.page import report_html

    sweeps = find_sweeps([name, *others], scope)
    page = report_html(*(sweep.result() for sweep in sweeps), logs=logs).encode()
    if output == "-":
        click.echo(page, nl=False)
        return
    path = Path(output or "-vs-".join(sweep.name for sweep in sweeps) + ".html")
    try:
        # A file that the user did not name is theirs until they say otherwise.
        with path.open("wb" if output else "xb") as file:
            file.write(page)
    except OSError as error:
        raise SweepError(f"cannot write {path} ({error.strerror}): name the file with --output") from None
    click.echo(f"wrote {path}", err=True)
