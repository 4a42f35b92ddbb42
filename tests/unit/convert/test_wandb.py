import pytest
import yaml


def test_a_plain_sweep_becomes_a_short_manifest(wandb):
    result = wandb({"project": "vision", "metric/target": 0.9})
    assert result.spec["objective"] == {"primaryMetric": "score", "goal": "maximize", "scoreBy": "last", "target": 0.9}
    assert result.spec["limits"] == {"maxTotalTrials": 8, "maxConcurrentTrials": 4}
    assert (result.trainer["command"], result.spec["trial"]["arguments"]) == (["python", "train.py"], "flags")
    assert result.env["WANDB_PROJECT"] == "vision"
    assert result.spec["metrics"] == {"source": "wandb"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("{min: 1, max: 5}", "{type: steps, min: 1, max: 5}"),
        ("{min: 1.0, max: 5}", "{type: uniform, min: 1, max: 5}"),
        ("{min: 1e-2, max: 1e0}", "{type: uniform, min: 0.01, max: 1}"),
        ("{values: [1e-3, 0.5]}", "{type: choice, values: [0.001, 0.5]}"),
        ("{values: [a, b], probabilities: [0, 1]}", "{type: choice, values: [b]}"),
        ("{value: 3}", "{type: constant, value: 3}"),
        ("{value: null}", "{type: constant}"),
        ("{distribution: log_uniform, min: -9, max: -2}", "{type: loguniform, logMin: -9, logMax: -2}"),
        ("{distribution: log_uniform_values, min: 0.1, max: 2}", "{type: loguniform, min: 0.1, max: 2}"),
        ("{distribution: inv_log_uniform, min: 2, max: 9}", "{type: loguniform, logMin: -9, logMax: -2}"),
        ("{distribution: inv_log_uniform_values, min: 0.1, max: 2}", "{type: loguniform, min: 0.1, max: 2}"),
        ("{distribution: q_log_uniform_values, min: 8, max: 64, q: 8}", "{type: qloguniform, min: 8, max: 64, q: 8}"),
        ("{distribution: q_uniform, min: 1, max: 4}", "{type: quniform, min: 1, max: 4, q: 1}"),
        ("{distribution: q_log_normal}", "{type: qlognormal, mu: 0, sigma: 1, q: 1}"),
        ("{parameters: {depth: {min: 1, max: 2}}}", "{type: choice, values: [{depth: {type: steps, min: 1, max: 2}}]}"),
    ],
)
def test_distributions_keep_their_meaning(wandb, theirs, ours):
    assert wandb({"parameters/x": yaml.safe_load(theirs)}).spec["searchSpace"]["x"] == yaml.safe_load(ours)


@pytest.mark.parametrize(
    ("parameter", "note"),
    [
        ({"values": [1, 2], "probabilities": [0.9, 0.1]}, "equally likely"),
        ({"values": [1.0, 2.0]}, "1.0 arrives as 1"),
        ({"values": [0, 0.5]}, "0 arrives as 0.0"),
        ({"values": [1, 1, 2]}, "listed twice"),
        ({"values": [["a"], ["b"]]}, "as JSON"),
        ({"value": {"a": 1, "b": None}}, "null are dropped"),
    ],
)
def test_a_change_to_values_is_noted(wandb, parameter, note):
    assert note in wandb({"parameters/x": parameter}).notes


def test_a_sweep_with_no_end_gets_one_unless_it_is_a_grid(wandb):
    result = wandb({"run_cap": None})
    assert result.spec["limits"]["maxTotalTrials"] == 100
    assert "run_cap: not set" in result.notes
    grid = {
        "run_cap": None,
        "method": "grid",
        "parameters/lr": {"distribution": "q_uniform", "min": 0, "max": 0.3, "q": 0.1},
    }
    result = wandb(grid)
    assert "maxTotalTrials" not in result.spec["limits"]
    assert result.spec["searchSpace"]["lr"] == {"type": "steps", "min": 0, "max": 0.2, "step": 0.1}


@pytest.mark.parametrize(
    ("brackets", "policy"),
    [
        ({"min_iter": 3, "eta": 2}, {"delayEvaluation": 3, "reductionFactor": 2}),
        ({"max_iter": 27, "s": 2}, {"delayEvaluation": 3}),
        ({"max_iter": 27, "s": 9}, {}),
        ({"min_iter": 5, "max_iter": 50}, {"delayEvaluation": 5}),
    ],
)
def test_hyperbands_brackets_become_rungs(wandb, brackets, policy):
    result = wandb({"early_terminate": {"type": "hyperband"} | brackets})
    assert result.spec["earlyTermination"] == {"type": "asha"} | policy


@pytest.mark.parametrize(
    ("brackets", "ending"),
    [
        (
            {"max_iter": 100, "s": 3},
            "3, 9, 27, 81 and so on. This differs from W&B, which keeps 1 in 3 at 3, 11, 33 only",
        ),
        ({"max_iter": 27, "s": 2}, "differs from W&B, which keeps 1 in 3 at 3, 9 only"),
        ({"min_iter": 2, "eta": 1.5}, "differs from W&B, which keeps 1 in 1.5 at 2, 3, 4, 6 and so on"),
        ({"min_iter": 3}, "keeps the best 1 in 3 at reports 3, 9, 27, 81 and so on"),
    ],
)
def test_rungs_that_differ_from_wandbs_are_named(wandb, brackets, ending):
    notes = wandb({"early_terminate": {"type": "hyperband"} | brackets}).notes
    assert any(line.endswith(ending) for line in notes.splitlines())


@pytest.mark.parametrize(
    ("macro", "values", "style"),
    [
        ("${args}", [[1, 2], [3]], "value"),
        ("${args}", [1, 2], None),
        ("${args_no_boolean_flags}", [True, "auto"], "switch"),
        ("${args_no_boolean_flags}", [[1]], "value"),
    ],
)
def test_appended_flags_get_the_style_of_their_macro(wandb, macro, values, style):
    spec = wandb({"command": ["python", "${program}", macro], "parameters/x": {"values": values}}).spec
    assert (spec["trial"]["arguments"], spec["searchSpace"]["x"].get("style")) == ("flags", style)


@pytest.mark.parametrize(("macro", "values"), [("${args}", [True, False]), ("${args_no_boolean_flags}", [True, None])])
def test_pythons_spelling_has_no_style_and_is_left_to_a_script(wandb, macro, values):
    result = wandb({"command": ["python", "${program}", macro], "parameters/x": {"values": values}})
    assert (result.spec["trial"]["arguments"], result.trainer["command"][0]) == ("none", "sh")


def test_hydra_overrides_are_appended_unless_that_would_change_them(wandb):
    command = {"command": ["${env}", "python", "${program}", "${args_no_hyphens}"]}
    assert wandb(command).spec["trial"]["arguments"] == "hydra"
    result = wandb(command | {"parameters": {"+layers": {"values": ["[1,2]", "[3]"]}}})
    assert result.trainer["command"] == ["python", "train.py", "+layers=${{parameters.layers}}"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"metric": None}, "metric: is missing"),
        ({"metric": None, "metrics": [{"name": "a"}, {"name": "b"}]}, "metrics: a sweep has one objective"),
        ({"program": None}, "program: is missing"),
        ({"method": "custom"}, "method: a custom search"),
        ({"parameters/lr": {"distribution": "beta", "a": 2}}, "parameters.lr.distribution: there is no beta"),
        ({"parameters/lr": {"min": 2.0, "max": 1}}, "parameters.lr: min (2) is above max"),
        ({"parameters/lr": 0.1}, "parameters.lr: must be a map"),
    ],
)
def test_what_cannot_be_carried_over_is_named(wandb, changes, cause):
    assert wandb.refusal(changes).startswith(cause)


def test_a_sweep_of_a_function_is_given_a_command(wandb):
    result = wandb({"program": None}, command="python -c 'from train import main; main()'")
    assert result.trainer["command"] == ["python", "-c", "from train import main; main()"]
    assert result.spec["trial"]["arguments"] == "none"
    assert "not call wandb.agent" in result.notes


def test_a_given_command_replaces_the_files_and_may_hold_macros(wandb):
    result = wandb({"command": ["old"]}, command="torchrun ${program} ${args_no_hyphens}")
    assert (result.trainer["command"], result.spec["trial"]["arguments"]) == (["torchrun", "train.py"], "hydra")
    assert "--command replaces it" in result.notes


@pytest.mark.parametrize(("command", "cause"), [(" ", "is empty"), ("python 'a", "quotation"), ("cd a && b", "sh -c")])
def test_a_bad_command_is_refused(wandb, command, cause):
    assert cause in wandb.refusal({}, command=command)


def test_other_systems_take_no_command(azure):
    assert "only for W&B" in azure.refusal({}, command="python train.py")
