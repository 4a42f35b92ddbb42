"""Follows docs/tutorial.md as a reader does: saves the files that it shows, and types its commands."""

import os
import re
import sys
from pathlib import Path

import pytest

from hack.paths import ROOT, TOOLS
from sweepjob.api.result import SweepResult
from tests.support.prerequisites import run

_PAGE = (ROOT / "docs" / "tutorial.md").read_text()
_SECTIONS = dict(section.split("\n", 1) for section in _PAGE.split("\n## ")[1:])
_FILE = re.compile(r"Save [\w ]*as\s`([\w.]+)`[^:]*:\n\n```\w+\n(.*?)```", re.DOTALL)
_COMMANDS = re.compile(r"```sh\n(.*?)```", re.DOTALL)

SET_UP, LAPTOP, CLUSTER, WINNER = "Set up", "Sweep on your laptop", "Sweep on a cluster", "Get the winning model"


def sections_with_commands():
    return [title for title, text in _SECTIONS.items() if _COMMANDS.search(text)]


class Reader:
    """Works in the current folder, with the environment `pytorch` activated."""

    def __init__(self, pytorch, variables=os.environ):
        folders = [pytorch / "bin", Path(sys.executable).parent, TOOLS / "bin", variables["PATH"]]
        self._variables = {**variables, "VIRTUAL_ENV": str(pytorch), "PATH": os.pathsep.join(map(str, folders))}
        for name, content in _FILE.findall(_PAGE):
            Path(name).write_text(content)

    def type(self, commands):
        return run("bash", "-e", "-c", commands, env=self._variables).stdout

    def follow(self, section):
        """Returns what the section's commands print."""
        return self.type(_commands(section))

    def check_the_winner(self, name):
        """The last section must end with the model that gave the best score, and a good one. Returns the result."""
        printed = self.type(_commands(WINNER).replace("spirals-large", name))
        result = SweepResult.model_validate_json(self.type(f"sweepjob wait {name} --output json"))
        accuracies = dict(re.findall(r"^(validation|test): (.+)$", printed, re.MULTILINE))

        assert result.best_trial.metadata.name in printed
        assert float(accuracies["validation"]) == pytest.approx(result.best_score)
        assert float(accuracies["test"]) > 0.95
        assert {trial.status.phase for trial in result.trials} <= {"Succeeded", "Stopped"}
        assert not result.sweep.status.warnings
        assert not any(trial.status.warnings for trial in result.trials)
        return result


def _commands(section):
    return "".join(_COMMANDS.findall(_SECTIONS[section]))
