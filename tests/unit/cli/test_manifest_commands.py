import json
import os
from pathlib import Path

import pytest
import yaml

from sweepjob.api.result import SweepResult
from tests.support.local_sweeps import cli, manifest, write

STDOUT = {"source": "stdout"}


def test_run_prints_json_on_stdout_and_progress_on_stderr():
    Path("sub").mkdir()

    done = cli("run", write(manifest(), "sub/sweep.json"), "--output", "json")

    assert done.exit_code == 0
    assert SweepResult.model_validate(json.loads(done.stdout)).best_score == 3
    assert "[3/3] trial" in done.stderr
    assert Path("sub/.sweepjob/.gitignore").read_text() == "*\n"


def test_run_ends_with_the_best_trial():
    done = cli("run", "-f", "-", input=json.dumps(manifest()))

    assert "with accuracy 3\n  x=3\n  outputs: /" in done.stdout
    assert "\x1b" not in done.output


def test_run_needs_no_names_and_no_image():
    sweep = manifest()
    [trainer] = sweep["spec"]["trial"]["template"]["spec"]["containers"]
    del sweep["metadata"], trainer["name"], trainer["image"]

    done = cli("run", write(sweep, "My_Search.json"))

    assert "my-search Succeeded" in done.stdout
    assert cli("validate", "My_Search.json").stderr.startswith("error: metadata: is missing")


def test_a_manifest_from_a_pipe_runs_in_the_current_folder():
    reader, writer = os.pipe()
    os.write(writer, json.dumps(manifest()).encode())
    os.close(writer)

    done = cli("run", f"/dev/fd/{reader}")
    os.close(reader)

    assert done.exit_code == 0
    assert Path(".sweepjob/sweep").is_dir()


def test_validate_says_that_a_cluster_needs_an_image():
    done = cli("validate", write(manifest(container={"image": None})))

    assert done.exit_code == 0
    assert "containers[0].image: is missing" in done.stderr


def test_a_failed_run_says_why_and_exits_with_3():
    done = cli("run", write(manifest("echo no data; exit 1")))

    assert done.exit_code == 3
    assert "exited with code 1: no data" in done.stdout


@pytest.mark.parametrize("command", ["run", "validate", "submit"])
@pytest.mark.parametrize(
    ("sweep", "message"),
    [(manifest(limits={"maxTotalTrails": 3}), "spec.limits.maxTotalTrails: "), (None, "sweep.json: cannot be read"),
     (manifest(container={"arg": ["x"]}), "spec.trial.template.spec.containers[0].arg: unknown field: did you mean"),
     (manifest(pod={"env": []}), "spec.trial.template.spec.env: unknown field"),
     (manifest("report ${{parameters.y}}"), "spec.trial.template.spec.containers[0]: ")],
)  # fmt: skip
def test_a_bad_manifest_is_refused_with_its_field(command, sweep, message):
    done = cli(command, write(sweep) if sweep else "sweep.json")

    assert (done.exit_code, done.stdout) == (1, "")
    assert done.stderr.startswith(f"error: {message}")


def test_validate_warns_of_likely_mistakes_and_passes():
    done = cli("validate", write(manifest(limits={"timeout": "1m", "trialTimeout": "1h"})))

    assert (done.exit_code, done.stdout) == (0, "sweep.json: the sweep 'sweep' is valid\n")
    assert done.stderr.startswith("warning: spec.limits.trialTimeout: ")


def test_validate_prints_the_curve_in_a_sample_log():
    done = cli("validate", write(manifest(metrics=STDOUT)), "--log", "-", input="accuracy=0.5 loss=2\r\naccuracy: 0.75")

    assert done.stdout.split() == ["INTERVAL", "accuracy", "1", "0.5", "2", "0.75"]
    assert "other metrics: loss" in done.stderr


def test_validate_names_what_a_log_holds_instead_of_the_metric():
    done = cli("validate", write(manifest(metrics=STDOUT)), "--log", "-", input="val_accuracy=0.5\n")

    assert done.exit_code == 1
    assert "val_accuracy" in done.stderr


def test_convert_prints_a_valid_manifest_and_its_notes_apart():
    parameters = {"lr": {"min": 0.1, "max": 0.9}}
    wandb = {"program": "train.py", "method": "random", "metric": {"name": "loss"}, "parameters": parameters}

    done = cli("convert", write(wandb), "--image", "trainer:1")

    assert yaml.safe_load(done.stdout)["spec"]["trial"]["template"]["spec"]["containers"][0]["image"] == "trainer:1"
    assert done.stderr.startswith("note: ")
    assert cli("validate", "-", input=done.stdout).exit_code == 0


def test_submit_without_a_cluster_points_to_run():
    done = cli("submit", write(manifest()))

    assert done.exit_code == 1
    assert done.stderr.count("\n") == 1
    assert "`sweepjob run`" in done.stderr
