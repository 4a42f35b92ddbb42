"""The commands that draw a sweep or look back on it: `dashboard`, `report` and `replay`."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sweepjob.api.errors import ManifestError
from sweepjob.cli.options import output_option, scope_options, sweep_argument
from sweepjob.cli.printing import print_data, print_notes, print_table
from sweepjob.dashboard.extras import needing_extra
from sweepjob.errors import SweepError

if TYPE_CHECKING:
    from sweepjob.analysis.replay import Outcome, Replay
    from sweepjob.api.policies import Policy
    from sweepjob.client import Scope, SweepHandle


@click.command()
@click.argument("name", required=False)
@scope_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1, instead of a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser.")
def dashboard(name: str | None, scope: "Scope", port: int, browser: bool) -> None:
    """Show a sweep, or all, live in a browser."""
    import threading
    import webbrowser

    from sweepjob.client import find_sweep, list_sweeps

    with needing_extra("plots"):
        from sweepjob.dashboard.server import DashboardServer

    def newest_first() -> list["SweepHandle"]:
        listed = list_sweeps(scope)
        listed.sort(key=lambda each: each.manifest["metadata"].get("creationTimestamp", ""), reverse=True)
        return [each.handle for each in listed]

    # Without a sweep or a cluster, this fails here and not in the browser.
    found = [find_sweep(name.rpartition("/")[2], scope)] if name else newest_first()
    logging.disable(logging.WARNING)  # Each later listing would repeat the warnings of the first.
    try:
        server = DashboardServer((lambda: found) if name else newest_first, port)
    except OSError as error:
        raise SweepError(
            f"cannot listen on port {port} ({error.strerror}): choose another, or leave out --port"
        ) from None
    with server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo("Whoever has this address can see the sweeps from this machine. Press Ctrl-C to stop.", err=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(server.invitation_url,), daemon=True).start()
        server.serve_forever()


@click.command()
@sweep_argument
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), help="The file to write, instead of NAME.html."
)
def report(sweep: "SweepHandle", output: str | None) -> None:
    """Write a sweep's pictures as one HTML file, which opens offline."""
    with needing_extra("plots"):
        from sweepjob.dashboard.page import report_html

    page = report_html(sweep.result()).encode()
    if output == "-":
        click.echo(page, nl=False)
        return
    path = Path(output or f"{sweep.name}.html")
    try:
        # A file that the user did not name is theirs until they say otherwise.
        with path.open("wb" if output else "xb") as file:
            file.write(page)
    except OSError as error:
        raise SweepError(f"cannot write {path} ({error.strerror}): name the file with --output") from None
    click.echo(f"wrote {path}", err=True)


@click.command()
@sweep_argument
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="YAML",
    help="A policy to try, such as median or '{type: bandit, slackFactor: 0.1}'. Repeat it for several.",
)
@output_option()
def replay(sweep: "SweepHandle", policies: tuple[str, ...], output: str | None) -> None:
    """Show what other policies would have saved on a finished sweep, and whether they keep its winner."""
    from sweepjob.analysis import replay as analysis

    parsed = [_parse_policy(text) for text in policies]
    replayed = analysis.replay(sweep.result(), parsed)
    if output:
        print_data(replayed.to_dict(), output)
    else:
        _print_replay(replayed)


COMMANDS = (dashboard, report, replay)


def _parse_policy(text: str) -> "Policy":
    from pydantic import ValidationError, create_model

    from sweepjob.api.base import SpecModel
    from sweepjob.api.explaining import explain
    from sweepjob.api.policies import Policy
    from sweepjob.api.yaml_reader import read_documents

    documents = read_documents(text.encode(errors="replace"), "--policy").data
    policy = documents[0] if len(documents) == 1 else documents
    option = create_model("Option", __base__=SpecModel, policy=(Policy, ...))
    try:
        parsed = option.model_validate(
            {"policy": {"type": policy} if isinstance(policy, str) else policy}, by_name=False
        )
    except ValidationError as error:
        raise ManifestError(*((f"--{path}", advice) for path, advice in explain(error, option))) from None
    chosen: Policy = dict(parsed)["policy"]
    return chosen


def _print_replay(replayed: "Replay") -> None:
    from sweepjob.client.wording import duration, number

    def share(seconds: float) -> str:
        return f"{round(100 * seconds / (replayed.full_seconds or 1))}%"

    def row(outcome: "Outcome", remark: str = "") -> list[str]:
        least, most = outcome.least_seconds_saved, outcome.most_seconds_saved
        shares = dict.fromkeys(map(share, (least, most)))
        times = dict.fromkeys(("-" if seconds < -0.05 else "") + duration(abs(seconds)) for seconds in (least, most))
        winner = outcome.winner + ("" if outcome.winner_stopped_at is None else f" at {outcome.winner_stopped_at}")
        return [
            str(outcome.stopped),
            " to ".join(shares),
            " to ".join(times),
            winner + ("?" if outcome.unknown else ""),
            number(outcome.best_score),
            str(len(outcome.unknown)),
            _policy_text(outcome.policy) + remark,
        ]

    click.echo(
        f"The winner was {replayed.winner}. With no policy, the trials take {duration(replayed.full_seconds)}.\n"
    )
    print_table(
        ("STOPPED", "SAVED", "TIME SAVED", "WINNER", "BEST SCORE", "UNKNOWN", "POLICY"),
        [row(replayed.actual, " (as run)"), *map(row, replayed.outcomes)],
    )
    notes = list(replayed.notes)
    if replayed.actual.stopped:
        notes.append("The trials that the sweep stopped are assumed to be as long as the median of those that ended.")
    if any(outcome.unknown for outcome in replayed.outcomes):
        notes.append(
            "UNKNOWN counts trials that a policy lets run past the point where this sweep stopped them. "
            "The range is from all of them running to their end to all stopping at once. "
            "They might also have won, or changed a verdict on the winner: hence the question mark."
        )
    print_notes("note", (("", note) for note in notes))


def _policy_text(policy: "Policy | None") -> str:
    """As it would stand in a manifest."""
    if policy is None:
        return "none"
    fields = policy.model_dump(by_alias=True, exclude_defaults=True)
    own_first = sorted(fields, key=lambda name: name in ("evaluationInterval", "delayEvaluation", "minTrials"))
    return (
        "{" + ", ".join([f"type: {policy.type}", *(f"{name}: {json.dumps(fields[name])}" for name in own_first)]) + "}"
    )
