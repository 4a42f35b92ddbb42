import subprocess
import sys
from pathlib import Path

import pytest

from sweepjob.cli import main
from sweepjob.cli.plugin import complete_for_kubectl
from tests.support.local_sweeps import cli, manifest, run


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "sweepjob", "-h"], capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pydantic", "kubernetes", "numpy", "rich", "yaml"}


def test_the_plugin_calls_itself_kubectl_sweep():
    plugin = Path(sys.executable).with_name("kubectl-sweep")

    assert subprocess.check_output([plugin, "--help"], text=True).startswith("Usage: kubectl sweep ")


@pytest.mark.parametrize("command", main.commands)
def test_every_command_is_in_the_manual(command):
    assert f"`{command}" in (Path(__file__).parents[3] / "docs" / "cli.md").read_text()


def test_a_shell_completes_the_names_of_sweeps():
    run(manifest(values=[1], name="resnet"))
    typed = {"_SWEEPJOB_COMPLETE": "bash_complete", "COMP_WORDS": "sweepjob best re", "COMP_CWORD": "2"}

    assert "_SWEEPJOB_COMPLETE" in cli("completion", "bash").stdout
    assert cli(env=typed, prog_name="sweepjob").stdout == "plain,resnet\n"


@pytest.mark.parametrize(("words", "answer"), [(["su"], "submit suspend :4"), (["submit", ""], ":0")])
def test_kubectl_completes_the_plugin(words, answer, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-sweep", *words])

    complete_for_kubectl()

    assert capsys.readouterr().out.split() == answer.split()
