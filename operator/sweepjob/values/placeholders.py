"""Placeholders such as `${{trial.name}}`. The sidecar fills some in too, so this needs only the standard library."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\$\{\{\s*([^{}\s]*)\s*\}\}")
ATTEMPTED = re.compile(r"\$\{\{[^}]*\}*")
"""Also matches one that is malformed."""
PARAMETER_PREFIX = "parameters."
TRIAL_NAME, TRIAL_INDEX, OUTPUT_DIR = "trial.name", "trial.index", "trial.outputDir"
TRIAL_VARIABLES = {TRIAL_NAME: "SWEEP_TRIAL", TRIAL_INDEX: "SWEEP_TRIAL_INDEX", OUTPUT_DIR: "SWEEP_OUTPUT_DIR"}
"""The placeholders that tell of the trial, and the environment variable that holds the same."""


def written(name: str) -> str:
    return "${{" + name + "}}"


def placeholder(parameter: str) -> str:
    return written(PARAMETER_PREFIX + parameter)


def fill(text: str, replacements: Mapping[str, str]) -> str:
    """A placeholder with no replacement stays as it is."""
    return PLACEHOLDER.sub(lambda match: replacements.get(match[1], match[0]), text)
