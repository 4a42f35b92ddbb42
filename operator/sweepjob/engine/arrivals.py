"""Notices a parameter that does not arrive: trials are given different values, and all log the same one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from sweepjob.api.base import Json
from sweepjob.engine.trial import Trial
from sweepjob.search.space import Space
from sweepjob.values.parameters import flatten, format_value, is_number

# Two values could also be ones that the script rounds or caps alike.
_VALUES_TO_BE_SURE = 3
_MOST_FOLLOWED = 16
_TEXT_LENGTH = 40


class Arrivals:
    def __init__(self, space: Space) -> None:
        sizes = {name: len(leaf.values or ()) or _VALUES_TO_BE_SURE for name, leaf in space.leaves.items()}
        self._needed = {name: min(size, _VALUES_TO_BE_SURE) for name, size in sizes.items() if size > 1}
        """The parameters that no two trials have logged differently, and how many values settle the matter."""
        self._logged: dict[str, str] = {}
        self._given: dict[str, dict[str, Json]] = {}

    def pick(self, logged: Mapping[str, str]) -> dict[str, str]:
        """What a trial's record keeps of all that its script logged."""
        by_name = {_plain(name): text for name, text in logged.items()}
        found = [(name, by_name[_plain(name)]) for name in self._needed if _plain(name) in by_name]
        short = [(name, text) for name, text in found if len(text) <= _TEXT_LENGTH and _is_plain_text(text)]
        # A script logs None for a setting that another one has switched off.
        short = [(name, text) for name, text in short if text != "None"]
        return dict(short[:_MOST_FOLLOWED])

    def observe(self, trial: Trial) -> None:
        given = flatten(trial.parameters) if trial.logged else {}
        for name in trial.logged.keys() & given.keys() & self._needed.keys():
            if self._logged.setdefault(name, trial.logged[name]) == trial.logged[name]:
                self._given.setdefault(name, {})[format_value(given[name])] = given[name]
            else:
                del self._needed[name], self._given[name]

    @property
    def complaint(self) -> str | None:
        for name, given in sorted(self._given.items()):
            logged = self._logged[name]
            if len(given) >= self._needed[name] and not all(_rounds_to(value, logged) for value in given.values()):
                return (
                    f"The script ignores {name}: trials were given {', '.join(sorted(given)[:_VALUES_TO_BE_SURE])}, "
                    f"and all logged {name}={logged} to MLflow. Have it read its arguments, or check trial.arguments "
                    "and the parameter's style. If it logs another setting under that name, rename one of the two."
                )
        return None


def _plain(name: str) -> str:
    return re.sub(r"[-/.]", "_", name)


def _is_plain_text(text: str) -> bool:
    """Other text could take many times its length in a record."""
    return re.fullmatch(r"[^<>&\"\\]*", text) is not None and text.isascii() and text.isprintable()


def _rounds_to(value: Json, logged: str) -> bool:
    with suppress(ArithmeticError):
        shown = Decimal(logged)
        return is_number(value) and shown != 0 and Decimal(value).quantize(shown) == shown
    return False
