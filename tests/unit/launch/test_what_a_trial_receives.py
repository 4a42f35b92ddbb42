import json

import pytest

from sweepjob.api.trial import ResumeSource
from sweepjob.errors import ManifestError
from sweepjob.launch.launcher import Launcher
from sweepjob.launch.overrides import format_for_hydra
from sweepjob.manifest.checks import check_sweep
from tests.support.engine import Driver, sweep_job

RATE_AND_SIZE = {"lr": {"type": "choice", "values": [0.1]}, "size": {"type": "choice", "values": [16]}}
OPTIMIZERS = {
    "optimizer": {"type": "choice", "values": [{"name": "adam"}, {"name": "sgd", "momentum": 0.9}]},
}
TEXT = {"text": {"type": "choice", "values": ["a b; $(HOME) $$"]}}


def trial_settings(arguments="auto", **container):
    return {"arguments": arguments, "template": {"spec": {"containers": [{"name": "train", **container}]}}}


def render(space, first=None, output_dir="/out", resume_dir=None, **container):
    sampling = {"algorithm": "grid", "initialParameters": [first] if first else []}
    driver = Driver(total=1, searchSpace=space, sampling=sampling, trial=trial_settings(**container))
    driver[0].resume_from = resume_dir and ResumeSource(trial="parent")
    _, trainer = Launcher(driver.sweep.spec.trial, driver.sweep.space).render(
        driver.channels[0].attempt, output_dir, resume_dir
    )
    variables = {variable["name"]: variable.get("value") for variable in trainer["env"]}
    return trainer.get("command", []) + trainer.get("args", []), variables


def test_flags_are_appended_when_the_template_names_no_parameter():
    words, variables = render(RATE_AND_SIZE, command=["python", "train.py"], args=["--epochs=3"])
    assert words == ["python", "train.py", "--epochs=3", "--lr=0.1", "--size=16"]
    assert json.loads(variables["SWEEP_PARAMETERS"]) == {"lr": 0.1, "size": 16}
    expected = {"SWEEP_PARAM_LR": "0.1", "SWEEP_ATTEMPT": "1", "SWEEP_OUTPUT_DIR": "/out", "PYTHONUNBUFFERED": "1"}
    assert expected.items() <= variables.items()


def test_nothing_is_appended_when_it_names_all():
    words, variables = render(
        RATE_AND_SIZE,
        command=["train", "${{ parameters.lr }}", "${{trial.outputDir}}/${{trial.index}}"],
        env=[{"name": "SIZE", "value": "${{parameters.size}}"}],
    )
    assert (words, variables["SIZE"]) == (["train", "0.1", "/out/0"], "16")


@pytest.mark.parametrize(
    ("expression", "value", "text"),
    [
        ({"type": "steps", "min": 2, "max": 6, "step": 2}, 4, "4"),
        ({"type": "steps", "min": 0, "max": 1, "step": 0.1}, 0.3, "0.3"),
        ({"type": "choice", "values": [1, 2.5]}, 1, "1.0"),
        ({"type": "choice", "values": [[64, 32], "none"]}, [64, 32], "[64, 32]"),
        ({"type": "choice", "values": [True, False]}, True, "true"),
        ({"type": "choice", "values": [None, 1]}, None, "null"),
    ],
)
def test_values_are_printed_as_their_expression_suggests(expression, value, text):
    assert render({"x": expression}, {"x": value}, command=["train"])[0] == ["train", f"--x={text}"]


def test_a_chosen_map_is_flattened():
    chosen = {"optimizer": {"name": "sgd", "momentum": 0.9}}
    words, variables = render(OPTIMIZERS, chosen, command=["train"], arguments="hydra")
    assert words == ["train", "optimizer.momentum=0.9", "optimizer.name=sgd"]
    assert json.loads(variables["SWEEP_PARAM_OPTIMIZER"]) == chosen["optimizer"]


def test_an_argument_that_names_an_inactive_member_is_left_out():
    args = ["--name=${{parameters.optimizer.name}}", "--momentum=${{parameters.optimizer.momentum}}"]
    assert render(OPTIMIZERS, {"optimizer": {"name": "adam"}}, args=args)[0] == ["--name=adam"]


def test_values_are_kept_from_the_kubelets_expansion():
    words, variables = render(TEXT, command=["train", "$(KEPT)"])
    assert words == ["train", "$(KEPT)", "--text=a b; $$(HOME) $$$$"]
    assert variables["SWEEP_PARAM_TEXT"] == "a b; $$(HOME) $$$$"


@pytest.mark.parametrize(
    ("value", "text"),
    [("adam", "adam"), ("a,b", "'a,b'"), ("1", "'1'"), ("True", "'True'"), ("it's", r"'it\'s'"), ("a\\", r"'a\\'")],
)
def test_text_stays_text_for_hydra(value, text):
    assert format_for_hydra(value) == text


def test_a_shell_script_may_name_plain_values_and_any_variable():
    script = 'train ${{parameters.lr}} ${{parameters.size}} "$SWEEP_PARAM_TEXT"'
    assert render(RATE_AND_SIZE | TEXT, command=["sh", "-c", script])[0][2] == 'train 0.1 16 "$SWEEP_PARAM_TEXT"'


def test_a_resumed_trial_is_told_its_old_folder():
    words, variables = render(RATE_AND_SIZE, command=["train"], resume_dir="/old")
    assert (words[-1], variables["SWEEP_RESUME_FROM"]) == ("--resume-from=/old", "/old")


def test_an_output_folder_that_the_shell_would_split_is_refused():
    with pytest.raises(ManifestError, match="SWEEP_OUTPUT_DIR"):
        render(RATE_AND_SIZE, command=["sh", "-c", "x $SWEEP_PARAMETERS ${{trial.outputDir}}"], output_dir="/a b")


@pytest.mark.parametrize(
    ("space", "container", "advice"),
    [
        (RATE_AND_SIZE, {"args": ["${{parameters.lr}}"]}, "some parameters but not size"),
        (RATE_AND_SIZE, {"command": ["bash", "-euo", "pipefail", "-c", "train"]}, "shell script ignores"),
        (RATE_AND_SIZE, {"command": ["/usr/bin/env", "sh", "-lc"], "args": ["train"]}, "shell script ignores"),
        (RATE_AND_SIZE, {}, "neither command nor args"),
        (RATE_AND_SIZE, {"args": ["${{parameters.rate}}"]}, "These are: parameters.lr"),
        (RATE_AND_SIZE, {"args": ["${{inputs.lr}}"]}, "not a placeholder"),
        (RATE_AND_SIZE, {"args": ["--epochs", 3]}, r"args\[1\]: 3 must be text"),
        (RATE_AND_SIZE, {"command": ["sh", "-c", "train"], "arguments": "flags"}, r'"\$@"'),
        (RATE_AND_SIZE, {"command": ["sh", "-c", 'train "$@"'], "arguments": "flags"}, r"as \$0"),
        (TEXT, {"command": ["sh", "-c", "train ${{parameters.text}}"]}, r'"\$SWEEP_PARAM_TEXT" instead'),
        (TEXT, {"command": ["sh", "-c", "train $(SWEEP_PARAM_TEXT)"]}, r'"\$SWEEP_PARAM_TEXT" instead'),
        (OPTIMIZERS, {"args": ["--momentum", "${{parameters.optimizer.momentum}}"]}, "absent from some trials"),
        ({"a-b": TEXT["text"], "a_b": TEXT["text"]}, {"args": ["x"]}, "both be passed as SWEEP_PARAM_A_B"),
    ],
)
def test_a_template_in_which_a_parameter_would_go_astray_is_refused(space, container, advice):
    with pytest.raises(ManifestError, match=advice):
        check_sweep(sweep_job(searchSpace=space, trial=trial_settings(**container)))
