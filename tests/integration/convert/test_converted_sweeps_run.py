"""Converted sweeps, really run: each script gets what its old system would have given it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sweepjob.manifest.documents import dump_yaml
from tests.support import wandb_files
from tests.unit.convert.sources import KATIB_CONTAINER

AWKWARD = 'it\'s $(a) "b" $HOME; c'
SCRIPT = """
import json, os, sys
with open(os.environ["SEEN"], "a") as file:
    print(json.dumps([sys.argv[1:], dict(os.environ)]), file=file)
"""
REPORT_TO_MLFLOW = """
from urllib.request import Request, urlopen
def call(method, **body):
    url = os.environ["MLFLOW_TRACKING_URI"] + "/api/2.0/mlflow/runs/" + method
    return json.load(urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})))
run = call("create", experiment_id="0")["run"]["info"]["run_id"]
call("log-metric", run_id=run, key="score", value=0.5, timestamp=1, step=0)
"""
REPORT_TO_WANDB = wandb_files.script({"score": 0.5})


@pytest.fixture
def run(tmp_path):
    """Returns each trial's arguments and environment, having checked that every trial scored 0.5."""

    def run(result, report):
        (tmp_path / "train.py").write_text(SCRIPT + report)
        (tmp_path / "sweepjob.yaml").write_text(dump_yaml(result.manifest))
        programs = Path(sys.executable).parent
        environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "SEEN": str(tmp_path / "seen.jsonl"),
        }
        command = [programs / "sweepjob", "run", "sweepjob.yaml", "--output", "json"]
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stderr
        assert {trial["status"]["score"] for trial in json.loads(process.stdout)["trials"]} == {0.5}
        return sorted(map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines()), key=lambda seen: seen[0])

    return run


def test_an_azure_command_gets_its_values_as_text_however_they_are_quoted(azure, run):
    changes = {
        "search_space/lr": {"type": "choice", "values": [AWKWARD]},
        "inputs": {"epochs": 3},
        "trial/environment_variables": {"PRICE": "$$5"},
        "trial/command": (
            "# it's a comment\n"
            "test -d ${{outputs.model}} && python train.py ${{inputs.epochs}} "
            "${{search_space.lr}} \"<${{search_space.lr}}>\" '<${{search_space.lr}}>'"
        ),
    }
    [(arguments, environment)] = run(azure(changes), REPORT_TO_MLFLOW)
    assert arguments == ["3", AWKWARD, f"<{AWKWARD}>", f"<{AWKWARD}>"]
    assert (environment["AZUREML_SWEEP_lr"], environment["PRICE"]) == (AWKWARD, "$$5")


def test_a_katib_command_is_one_shell_line_and_only_katibs_shape_is_read(katib, run):
    changes = {
        "spec/algorithm/algorithmName": "grid",
        "spec/parameters/0/feasibleSpace/step": "0.09",
        f"{KATIB_CONTAINER}/command": ["true &&", "python train.py", '--lr "${trialParameters.rate}"'],
    }
    seen = run(katib(changes), "print('train score: 0.9'); print('score=0.5')")
    assert [arguments for arguments, _ in seen] == [["--lr", "0.01"], ["--lr", "0.1"]]


def test_a_katib_metrics_file_is_read(katib, run):
    source = {"fileSystemPath": {"path": "/data/m.json", "format": "JSON"}}
    changes = {
        "spec/maxTrialCount": 1,
        "spec/metricsCollectorSpec": {"collector": {"kind": "File"}, "source": source},
        f"{KATIB_CONTAINER}/args": ["/data/m.json"],
    }
    report = "print('started'); print(json.dumps({'score': '0.5'}), file=open(sys.argv[2], 'w'), flush=True)"
    assert len(run(katib(changes), report)) == 1


def test_wandb_macros_are_written_as_the_agent_writes_them(wandb, run):
    changes = {
        "parameters": {"on": {"values": [True, False]}, "text": {"value": AWKWARD}},
        "command": ["${interpreter}", "${program}", "${args}", "${args_no_equals}", "${args_no_boolean_flags}"],
    }
    changes["command"] += ["${args_json}"]
    seen = run(wandb(changes), REPORT_TO_WANDB)
    for on, (arguments, environment) in zip((False, True), seen, strict=True):
        text = f"--text={AWKWARD}"
        assert arguments[:-1] == [f"--on={on}", text, "--on", str(on), "--text", AWKWARD, *["--on"] * on, text]
        assert json.loads(arguments[-1]) == {"on": on, "text": AWKWARD}
        config = yaml.safe_load(Path(environment["WANDB_SWEEP_PARAM_PATH"]).read_text())
        assert config == {"on": {"value": on}, "text": {"value": AWKWARD}}
        assert "WANDB_LAUNCH" not in environment


def test_wandbs_boolean_flags_become_switches(wandb, run):
    changes = {
        "parameters": {"augment": {"values": [True, False]}, "widths": {"value": [8, 4]}},
        "command": ["${interpreter}", "${program}", "${args_no_boolean_flags}"],
    }
    result = wandb(changes)
    assert [each["style"] for each in result.spec["searchSpace"].values()] == ["switch", "value"]
    seen = run(result, REPORT_TO_WANDB)
    assert [arguments for arguments, _ in seen] == [["--augment", "--widths=[8, 4]"], ["--widths=[8, 4]"]]
