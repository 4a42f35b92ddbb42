"""The values that a search space lists, each with the `style` in which it is appended as a flag."""

from collections.abc import Iterator
from typing import NamedTuple

from sweepjob.api.base import Json
from sweepjob.search.nodes import Fixed, Group, Node, Options, Origin, Positions
from sweepjob.values.parameters import flatten


class Listed(NamedTuple):
    name: str
    """In the dotted form."""
    value: Json
    origin: Origin


def listed(node: Node, name: str = "", chosen: Positions | None = None) -> Iterator[Listed]:
    """Those of every branch, or only of the chosen ones."""
    match node:
        case Fixed():
            yield from (Listed(leaf, value, node.origin) for leaf, value in flatten({name: node.value}).items())
        case Group():
            for inner, member in node.members.items():
                yield from listed(member, f"{name}.{inner}" if name else inner, chosen)
        case Options():
            for option in node.options if chosen is None else [node.option(chosen[node.axis])]:
                yield from listed(option, name, chosen)
