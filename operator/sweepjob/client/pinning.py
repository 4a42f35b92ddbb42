"""Turns a sweep into one that runs given sets of parameters, each to its end."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count, islice

from sweepjob.api.base import Json, Parameters
from sweepjob.api.spec import SweepSpec
from sweepjob.errors import SweepError
from sweepjob.explaining import closest
from sweepjob.launch.arguments import Styles, chosen_styles
from sweepjob.launch.flags import needs_style
from sweepjob.search.fitting import fit
from sweepjob.search.nodes import MismatchError, Node, listed
from sweepjob.search.space import Leaf, Space
from sweepjob.values.parameters import flatten, identity
from sweepjob.values.plain import as_plain
from sweepjob.values.scalars import read_scalar

_log = logging.getLogger(__name__)

MAX_SEEDS = 100
"""As many as `initialParameters` holds."""
_KEPT = ("metrics", "trial", "workers")
_KEPT_LIMITS = ("maxConcurrentTrials", "silenceTimeout")


def read_values(spec: SweepSpec, texts: Mapping[str, str]) -> Parameters:
    """Values as they were typed on a command line."""
    leaves = Space(spec.search_space).leaves
    return {name: _read_value(name, text, leaves.get(name, Leaf())) for name, text in texts.items()}


def _read_value(name: str, text: str, leaf: Leaf) -> Json:
    if not text or text in leaf.listed or (leaf.values and all(isinstance(value, str) for value in leaf.values)):
        return text
    try:
        return json.loads(text) if text[0] in '[{"' else read_scalar(text)
    except ValueError:
        raise SweepError(f'the value of {name} is not valid JSON: write it like [64, 32] or ["a", "b"]') from None


def pinned_spec(
    spec: SweepSpec, parameters: Parameters, overrides: Parameters, seeds: int | None, seed_parameter: str
) -> dict[str, Json]:
    """The search space stays, and is widened only where it must be, so that the template fits it as before."""
    space, whole = Space(spec.search_space), spec.to_dict()
    parameters = fit(space, parameters, spec.sampling.earlier_values).parameters
    styles = {each.name: each.origin.style for each in listed(space.root)} | chosen_styles(parameters, space)
    for name, value in as_plain(overrides, "overrides").items():
        if name not in space.leaves and not any(leaf.startswith(f"{name}.") for leaf in space.leaves):
            meant = closest(name, list(space.leaves))
            _log.warning("%s is a new parameter%s", name, f". Did you mean {meant}?" if meant else "")
        parameters = _assign(parameters, name, value)
    if seeds is not None and seed_parameter in overrides:
        raise SweepError(f"{seed_parameter} cannot both be set and take several seeds: leave one out")
    sets = [parameters] if seeds is None else _with_seeds(parameters, seeds, seed_parameter)

    search_space = whole["searchSpace"]
    for name, member in space.root.members.items():
        if any(needs_style(each.value) and each.origin.style is None for each in listed(member, name)):
            search_space[name]["style"] = "value"  # As it was passed. Only a new sweep has to say so.
    for name in sets[0]:
        values = list({identity(each[name]): each[name] for each in sets}.values())
        if not all(_admits(space.root.members.get(name), value) for value in values):
            search_space[name] = _widened(search_space.get(name, {}), name, values, styles)
    # The trial ran without any parameter that has been added to the space since.
    search_space = {name: expression for name, expression in search_space.items() if name in sets[0]}
    limits = {name: value for name, value in whole["limits"].items() if name in _KEPT_LIMITS}
    return {name: whole[name] for name in _KEPT if name in whole} | {
        "objective": {name: value for name, value in whole["objective"].items() if name != "target"},
        "searchSpace": search_space,
        "sampling": {"algorithm": spec.sampling.algorithm, "initialParameters": sets},
        "limits": limits | {"maxTotalTrials": len(sets)},
    }


def _with_seeds(parameters: Parameters, seeds: int, name: str) -> list[Parameters]:
    """The trial's own seed is left out: it helped the trial to win, and would flatter the mean."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise SweepError(f"a rerun takes from 1 to {MAX_SEEDS} seeds, not {seeds}")
    own = flatten(parameters).get(name)
    return [_assign(parameters, name, seed) for seed in islice((seed for seed in count(1) if seed != own), seeds)]


def _assign(parameters: Parameters, name: str, value: Json) -> Parameters:
    """`name` is in the dotted form."""
    for outer, members in parameters.items():
        if name not in parameters and name.startswith(f"{outer}.") and isinstance(members, dict):
            return parameters | {outer: _assign(members, name.removeprefix(f"{outer}."), value)}
    return parameters | {name: value}


def _admits(node: Node | None, value: Json) -> bool:
    with suppress(MismatchError):
        return node is not None and identity(node.match(value, "")[0]) == identity(value)
    return False


def _widened(expression: dict[str, Json], name: str, values: Sequence[Json], styles: Styles) -> dict[str, Json]:
    if len(values) == 1 and not isinstance(values[0], dict) and expression.get("type") != "choice":
        return _pinned(name, values[0], styles)
    # The other branches stay, as the template may name their members.
    options = [*(_members(name, value, styles) for value in values), *expression.get("values", ())]
    style = expression.get("style") or ("value" if any(map(needs_style, values)) else None)
    return {"type": "choice", "values": options, "style": style}


def _members(name: str, value: Json, styles: Styles) -> Json:
    if not isinstance(value, dict):
        return value
    members = {}
    for key, member in value.items():
        is_branch = isinstance(member, dict) and member and "type" not in member
        members[key] = (_members if is_branch else _pinned)(f"{name}.{key}", member, styles)
    return members


def _pinned(name: str, value: Json, styles: Styles) -> dict[str, Json]:
    if isinstance(value, float) and value.is_integer():  # A constant of 1.0 would reach the script as 1.
        return {"type": "uniform", "min": value, "max": value}
    return {"type": "constant", "value": value, "style": styles.get(name) or ("value" if needs_style(value) else None)}
