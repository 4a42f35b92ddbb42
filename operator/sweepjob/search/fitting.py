"""How a trial's parameters fit a search space that may have been edited since they were drawn."""

import hashlib
import json
import random
from collections.abc import Mapping
from typing import NamedTuple

from sweepjob.api.base import Json, Parameters
from sweepjob.api.expressions import Expression
from sweepjob.search.nodes import MismatchError, Number, Positions
from sweepjob.search.space import Space
from sweepjob.values.parameters import identity
from sweepjob.values.placeholders import PARAMETER_PREFIX, PLACEHOLDER, written


class Fit(NamedTuple):
    parameters: Parameters
    """With each value that lies in the space as a draw would give it, since a cluster stores 1.0 as 1."""
    positions: Positions
    """Those of the values that lie in the space."""
    outside: list[str]
    """The parameters whose values do not."""
    missing: list[str]
    """Those that were added to the space."""
    removed: list[str]

    @property
    def is_exact(self) -> bool:
        return not (self.outside or self.missing or self.removed)

    def objection(self, template: Json) -> str | None:
        """Why the trial cannot be started any more. One that lacks a parameter can, with the script's own default."""
        if self.outside:
            return f"its {self.outside[0]} lies outside the search space"
        if self.removed:
            return f"its {self.removed[0]} is no longer in the search space"
        for reference in PLACEHOLDER.findall(json.dumps(template)) if self.missing else ():
            if any(f"{reference}.".startswith(f"{PARAMETER_PREFIX}{name}.") for name in self.missing):
                return f"it has no value for {written(reference)}, which sampling.earlierValues can give it"
        return None


def fit(space: Space, parameters: Parameters, earlier_values: Parameters | None = None) -> Fit:
    given, members = (earlier_values or {}) | parameters, space.root.members
    found = Fit(dict(given), {}, [], [], [name for name in given if name not in members and given[name] is not None])
    for name, member in members.items():
        try:
            found.parameters[name], positions = member.match(given.get(name), name)
            found.positions.update(positions)
        except MismatchError:
            (found.outside if name in given else found.missing).append(name)
    return found._replace(parameters=dict(sorted(found.parameters.items())))


def nearest_point(space: Space, inexact: Fit, seed: str) -> Positions | None:
    """Where a model should see the trial, which may be beyond the unit cube. None if it has no place there.

    A parameter that it lacks is drawn at random, so that it speaks for none of the new values.
    """
    draw = random.Random(seed).random
    point = {axis: draw() for axis in range(space.axes)} | inexact.positions
    for name in inexact.outside:
        member = space.root.members[name]
        if not isinstance(member, Number) or (position := member.extend(inexact.parameters[name])) is None:
            return None
        point[member.axis] = position
    return point if len(inexact.missing) < len(space.root.members) else None


def digest(search_space: Mapping[str, Expression]) -> str:
    """Equal for two spaces that the API server may turn into each other."""
    text = json.dumps(identity({name: each.to_dict() for name, each in search_space.items()}), default=str)
    return hashlib.sha256(repr(json.loads(text, parse_int=float)).encode()).hexdigest()[:12]
