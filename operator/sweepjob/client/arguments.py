"""A trial's parameters as arguments, for running its script by hand."""

import logging
import shlex
from collections.abc import Iterable
from typing import Literal

from sweepjob.api.base import Parameters
from sweepjob.api.spec import SweepSpec
from sweepjob.errors import ManifestError
from sweepjob.launch.arguments import as_flags, as_overrides, chosen_styles
from sweepjob.launch.flags import needs_style
from sweepjob.launch.overrides import override_problems
from sweepjob.search.fitting import fit
from sweepjob.search.space import Space
from sweepjob.values.parameters import flatten

_log = logging.getLogger(__name__)

Form = Literal["args", "hydra"]


def arguments(spec: SweepSpec, parameters: Parameters, form: Form) -> list[str]:
    space = Space(spec.search_space)
    parameters = fit(space, parameters, spec.sampling.earlier_values).parameters
    if form == "hydra":
        if problem := next(override_problems(space), None):
            raise ManifestError(problem)
        return as_overrides(parameters)
    if form != "args":
        raise ValueError(f"the form of arguments is 'args' or 'hydra', not {form!r}")
    styles = chosen_styles(parameters, space)
    for name, value in flatten(parameters).items():
        if needs_style(value) and styles.get(name) is None:
            _log.warning("%s has no style, so it is written as --%s=VALUE: check that your script reads it", name, name)
    return as_flags(parameters, styles)


def for_shell(words: Iterable[str]) -> str:
    """One line that bash and zsh split into these very words, with nothing in it that a terminal would obey."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if not word.isprintable():
        return "$'" + "".join(map(_escape, word)) + "'"
    # zsh takes a bare =NAME for the path of a command.
    return f"'{word}'" if word.startswith("=") and shlex.quote(word) == word else shlex.quote(word)


def _escape(character: str) -> str:
    if character.isprintable() and character not in "\\'!":
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode())
