"""A set of parameters as the words that are appended to a command."""

from sweepjob.api.base import Parameters
from sweepjob.api.expressions import Style
from sweepjob.launch.flags import flag_words
from sweepjob.launch.overrides import format_for_hydra
from sweepjob.search.fitting import fit
from sweepjob.search.nodes import listed
from sweepjob.search.space import Space
from sweepjob.values.parameters import flatten

Styles = dict[str, Style | None]


def chosen_styles(parameters: Parameters, space: Space) -> Styles:
    """Two branches of a choice may give one name different styles."""
    return {each.name: each.origin.style for each in listed(space.root, chosen=fit(space, parameters).positions)}


def as_flags(parameters: Parameters, styles: Styles) -> list[str]:
    flat = sorted(flatten(parameters).items())
    return [word for name, value in flat for word in flag_words(name, value, styles.get(name))]


def as_overrides(parameters: Parameters) -> list[str]:
    return [f"{name}={format_for_hydra(value)}" for name, value in sorted(flatten(parameters).items())]
