"""What would give a wrong result is refused in a new sweep. A stored sweep goes on."""

import json
import sys
from pathlib import Path

import pytest

from sweepjob import Sweep, choice
from sweepjob.errors import ManifestError
from sweepjob.local import running
from sweepjob.manifest.documents import dump_yaml
from tests.support.local_sweeps import cli, manifest, write

TRAIN = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--augment", type=bool, nargs="?", const=True)
print(f"accuracy={0.5 if parser.parse_args().augment else 0.9}")
"""


def augmenting(**style):
    return Sweep(
        "sweep",
        command=[sys.executable, "-c", TRAIN],
        search_space={"augment": choice([True, False], **style)},
        primary_metric="accuracy",
        goal="maximize",
        sampling="grid",
        metrics="stdout",
    )


def named(name):
    sweep = manifest(
        "report 1", searchSpace={"NAME": {"type": "choice", "values": [1, 2]}}, trial={"arguments": "none"}
    )
    sweep["spec"]["sampling"] = {"algorithm": "grid"}
    Path("sweep.yaml").write_text(dump_yaml(sweep).replace("NAME", name))
    return "sweep.yaml"


@pytest.mark.parametrize("command", ["run", "validate"])
def test_a_boolean_flag_with_no_style_is_refused_with_the_choices(command):
    done = cli(command, write(augmenting().manifest))

    assert done.exit_code == 1
    assert "style: switch     true gives --augment; false gives nothing" in done.stderr
    assert not Path(".sweepjob/sweep").exists()


def test_python_refuses_it_too_and_finds_the_winner_with_a_style():
    with pytest.raises(ManifestError, match="style: negatable"):
        augmenting().run(quiet=True)

    result = augmenting(style="switch").run(quiet=True)

    assert (result.best_parameters, result.best_score) == ({"augment": False}, 0.9)


def test_a_stored_sweep_with_no_style_goes_on_as_it_was(monkeypatch):
    sweep = augmenting()
    sweep.manifest["spec"]["limits"] = {"maxTotalTrials": 1}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(running, "check_new_sweep", lambda *_, **__: None)
        sweep.run(quiet=True)

    assert [trial.status.score for trial in augmenting().run(quiet=True).trials] == [0.5, 0.5]
    assert cli("run", write(sweep.manifest), "--restart").exit_code == 1
    assert len(json.loads(cli("run", write(augmenting().manifest), "-o", "json").stdout)["trials"]) == 2


@pytest.mark.parametrize("command", ["run", "validate", "submit"])
@pytest.mark.parametrize(
    ("name", "read"), [("n", "false"), ("On", "true"), ("1e3", "1000"), ("010", "8"), ("0.10", "0.1")]
)
def test_a_name_that_yaml_would_change_is_refused(command, name, read):
    done = cli(command, named(name))

    assert done.exit_code == 1
    assert f'YAML reads the bare name {name} as {read}. Put it in quotes: "{name}"' in done.stderr


@pytest.mark.parametrize("name", ["null", "~", "n: {type: constant}\n    no"])
def test_so_are_null_and_two_spellings_of_false(name):
    with pytest.raises(ManifestError, match="quotes"):
        Sweep.load(named(name))


def test_a_quoted_name_arrives():
    assert "n=1" in cli("run", named('"n"')).stdout


def test_a_stored_sweep_with_such_a_name_goes_on():
    assert cli("run", named('"false"')).exit_code == 0
    assert cli("run", named("n")).exit_code == 0
    assert cli("run", named("n"), "--restart").exit_code == 1


def test_resumes_with_no_way_out_of_the_pod_is_refused_only_for_a_cluster():
    file = write(manifest(trial={"resumes": True}, metrics={"channel": "annotation"}))
    here, there = cli("validate", file), cli("validate", file, "--cluster")

    assert (here.exit_code, there.exit_code) == (0, 1)
    assert here.stderr.startswith("warning: spec.trial.resumes: ")
    assert "set trial.outputs.claimName" in there.stderr
    kept = manifest(trial={"resumes": True, "outputs": {"claimName": "kept"}})
    assert cli("validate", write(kept), "--cluster").exit_code == 0
