"""The command that tries other policies on a finished sweep."""

import json

import click
lazy from pydantic import ValidationError, create_model

from sweepjob.cli.options import output_option, sweep_argument
from sweepjob.cli.printing import print_data, print_notes, print_table
from sweepjob.errors import ManifestError
lazy from sweepjob.analysis import replay as analysis
lazy from sweepjob.analysis.replay import Outcome, Replay
lazy from sweepjob.api.base import SpecModel
lazy from sweepjob.api.policies import Policy
lazy from sweepjob.client import SweepHandle
lazy from sweepjob.explaining import explain
lazy from sweepjob.manifest.yaml_reader import read_documents
lazy from sweepjob.terminal.wording import duration, number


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
def replay(sweep: SweepHandle, policies: tuple[str, ...], output: str | None) -> None:
    """Show what other policies would have saved on a finished sweep, and whether they keep its winner."""
    parsed = [_parse_policy(text) for text in policies]
    replayed = analysis.replay(sweep.result(), parsed)
    if output:
        print_data(replayed.to_dict(), output)
    else:
        _print_replay(replayed)


def _parse_policy(text: str) -> Policy:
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


def _print_replay(replayed: Replay) -> None:
    def share(seconds: float) -> str:
        return f"{round(100 * seconds / (replayed.full_seconds or 1))}%"

    def row(outcome: Outcome, remark: str = "") -> list[str]:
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


def _policy_text(policy: Policy | None) -> str:
    """As it would stand in a manifest."""
    if policy is None:
        return "none"
    fields = policy.model_dump(by_alias=True, exclude_defaults=True)
    own_first = sorted(fields, key=lambda name: name in ("evaluationInterval", "delayEvaluation", "minTrials"))
    return (
        "{" + ", ".join([f"type: {policy.type}", *(f"{name}: {json.dumps(fields[name])}" for name in own_first)]) + "}"
    )
