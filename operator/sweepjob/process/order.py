"""All that it takes to start one attempt's trainer."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sweepjob.metrics.settings import CollectorSettings

_REFERENCE = re.compile(r"\$(?:\$|\(([^)]*)\))")


class Order(NamedTuple):
    command: Sequence[str]
    variables: Sequence[Mapping[str, Any]]
    """These two are as in a container: escaped, and with references to variables."""
    varying: Sequence[str]
    """The variables that differ between trials."""
    files: Mapping[str, tuple[str, str]]
    """By the variable that is to name it, each file's name and text."""
    collector: CollectorSettings
    outputs: str
    grace_seconds: float
    errand: Sequence[Any] | None = None
    """What a worker's courier is to do with the attempt's files."""

    def encode(self) -> dict[str, Any]:
        return self._asdict() | {"collector": self.collector._asdict()}

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Order:
        """It may come from a later release, whose new fields are left out."""
        order = cls(*(fields[name] for name in cls._fields))
        return order._replace(collector=CollectorSettings(*map(fields["collector"].get, CollectorSettings._fields)))

    def declared(self, given: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
        """The variables, each of which can refer to the `known` and `given` ones and to those before it."""
        variables = {**known, **given}
        for variable in self.variables:
            name = variable["name"]
            if "valueFrom" not in variable:
                variables[name] = expand(variable.get("value", ""), variables)
            elif name in os.environ:
                variables[name] = os.environ[name]
            variables |= given
        return variables


def expand(text: str, variables: Mapping[str, str]) -> str:
    """As the kubelet does: `$$` gives `$`, and `$(NAME)` gives the variable or, if there is none, stays as it is."""
    return _REFERENCE.sub(lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text)
