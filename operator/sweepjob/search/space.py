"""A search space: the sets of parameters that a sweep may try."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sweepjob.api.base import Json, Parameters
from sweepjob.api.expressions import Expression
from sweepjob.api.spec import MAX_TRIALS
from sweepjob.errors import ManifestError
from sweepjob.search.building import PATH, Builder
from sweepjob.search.nodes import Fixed, Group, Node, Number, Options, Positions
from sweepjob.values.parameters import identity, is_number

_MOST_UNLISTED = 10


@dataclass(frozen=True)
class Leaf:
    """One name of the dotted form, such as `optimizer.lr`."""

    conditional: bool = False
    """Some sets lack it."""
    log_scaled: bool = False
    numeric: bool = False
    """A numeric expression gives it, in at least one branch of the space."""
    listed: Sequence[Json] = ()
    """The values that choices and constants give it."""

    @property
    def values(self) -> Sequence[Json] | None:
        """All its values, if all are listed."""
        return None if self.numeric else self.listed


class Space:
    """Checks a manifest's `searchSpace`, raising ManifestError, and maps the unit cube onto its sets."""

    def __init__(self, search_space: Mapping[str, Expression]) -> None:
        builder = Builder()
        self.root = builder.build(search_space)
        self.axes = builder.axes
        """How many coordinates `draw` reads."""
        self.expressions = builder.expressions
        """By their paths in the manifest, the nested ones too."""
        self.leaves: Mapping[str, Leaf] = dict(sorted(_leaves(self.root, "").items()))

    @cached_property
    def size(self) -> int | None:
        """The number of distinct sets, or None if there is no end to them.

        A set that two branches of a choice share counts twice only in a space that no sweep can use up.
        """
        if not self.root.finite:
            return None
        if self.root.count > MAX_TRIALS or not _has_branches(self.root):
            return self.root.count
        return len({self.key(self.root.at(index)) for index in range(self.root.count)})

    def draw(self, point: Sequence[float]) -> Parameters:
        """The set at a point of the unit cube. Uniform points give each expression's own distribution."""
        parameters: Parameters = self.root.draw(point)
        return parameters

    def locate(self, parameters: Parameters) -> Positions:
        """The inverse of `draw`: the coordinate on each axis that the set depends on."""
        return self.root.match(parameters, "")[1]

    def normalize(self, parameters: Parameters) -> Parameters:
        """A stored or hand-written set as a draw would give it. Constants and nulls may be left out.

        Raises ValueError, naming the parameter, if the set is not in this space.
        """
        constants = {name: node.at(0) for name, node in self.root.members.items() if isinstance(node, Fixed)}
        normalized: Parameters = self.root.match(constants | parameters, "")[0]
        return normalized

    def leaves_with(self, rows: Sequence[Mapping[str, Json]]) -> Mapping[str, Leaf]:
        """`leaves`, with the names and values that these sets in the dotted form have from before an edit."""
        leaves = {}
        for name in sorted(set(self.leaves).union(*rows)):
            values = [row[name] for row in rows if name in row]
            leaf = self.leaves.get(name) or Leaf()
            unlisted = [value for value in values if not (leaf.numeric and is_number(value))]
            listed = list({identity(value): value for value in (*leaf.listed, *unlisted)}.values())
            if len(listed) - len(leaf.listed) > _MOST_UNLISTED and all(map(is_number, listed)):
                leaves[name] = replace(leaf, numeric=True)  # It was a range.
            else:
                leaves[name] = replace(leaf, listed=listed)
        return leaves

    @staticmethod
    def key(parameters: Parameters) -> Hashable:
        """Equal for two sets that would run the same trial."""
        return identity(parameters)


def _has_branches(root: Group) -> bool:
    choices = (member for member in root.members.values() if isinstance(member, Options))
    return any(isinstance(option, Group) for choice in choices for option in choice.options)


def _leaves(node: Node, name: str) -> dict[str, Leaf]:
    if isinstance(node, Number):
        return {name: Leaf(numeric=True, log_scaled=node.values.distribution.log_scaled)}
    if isinstance(node, Options):
        return _merged([_leaves(option, name) for option in node.options])
    if isinstance(node, Fixed) and not (isinstance(node.value, dict) and node.value):
        return {name: Leaf(listed=[node.value])}
    if isinstance(node, Fixed):
        node = Group({inner: Fixed(value, node.origin) for inner, value in node.value.items()})
    assert isinstance(node, Group)
    leaves: dict[str, Leaf] = {}
    for inner, member in node.members.items():
        found = _leaves(member, f"{name}.{inner}" if name else inner)
        if clashes := found.keys() & leaves.keys():
            raise ManifestError((PATH, f"two parameters would both be passed as {min(clashes)}: rename one"))
        leaves |= found
    return leaves


def _merged(branches: Sequence[Mapping[str, Leaf]]) -> dict[str, Leaf]:
    by_name: dict[str, list[Leaf]] = {}
    for branch in branches:
        for name, leaf in branch.items():
            by_name.setdefault(name, []).append(leaf)
    merged = {}
    for name, leaves in by_name.items():
        listed = list({identity(value): value for leaf in leaves for value in leaf.listed}.values())
        numeric = [leaf for leaf in leaves if leaf.numeric]
        merged[name] = Leaf(
            conditional=len(leaves) < len(branches) or any(leaf.conditional for leaf in leaves),
            log_scaled=bool(numeric) and all(leaf.log_scaled for leaf in numeric),
            numeric=bool(numeric),
            listed=listed,
        )
    return merged
