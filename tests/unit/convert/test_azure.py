import math

import pytest
import yaml

from tests.unit.convert.sources import AZURE, Converter

LR = "${{parameters.lr}}"


def test_a_plain_sweep_becomes_a_short_manifest(azure):
    trainer = {
        "name": "train",
        "image": "trainer:1",
        "command": ["python", "train.py", "--lr", LR],
        "env": [{"name": "AZUREML_SWEEP_lr", "value": LR}],
    }
    assert azure().manifest == {
        "apiVersion": "sweepjob.dev/v1alpha1",
        "kind": "SweepJob",
        "metadata": {"name": "my-sweep"},
        "spec": {
            "objective": {"primaryMetric": "score", "goal": "maximize"},
            "searchSpace": {"lr": {"type": "uniform", "min": 0.01, "max": 0.1}},
            "sampling": {"algorithm": "random"},
            "limits": {"maxTotalTrials": 8},
            "metrics": {"source": "mlflow"},
            "trial": {"arguments": "none", "template": {"spec": {"containers": [trainer]}}},
        },
    }


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("{type: loguniform, min_value: -9, max_value: -2}", "{type: loguniform, logMin: -9, logMax: -2}"),
        ("{type: qloguniform, min_value: 0, max_value: 4, q: 1}", "{type: qloguniform, logMin: 0, logMax: 4, q: 1}"),
        ("{type: QUniform, min_value: 2, max_value: 8, q: 2}", "{type: quniform, min: 2, max: 8, q: 2}"),
        ("{type: qlognormal, mu: 1, sigma: 2, q: 3}", "{type: qlognormal, mu: 1, sigma: 2, q: 3}"),
        ("{type: uniform, min_value: 1e-2, max_value: '1'}", "{type: uniform, min: 0.01, max: 1}"),
        ("{type: randint, upper: 5}", "{type: randint, upper: 5}"),
        ("{type: choice, values: [y, n]}", "{type: choice, values: [y, n]}"),
        (
            "{type: choice, values: [{name: sgd, beta: {type: uniform, min_value: 0, max_value: 1}}]}",
            "{type: choice, values: [{name: sgd, beta: {type: uniform, min: 0, max: 1}}]}",
        ),
    ],
)
def test_expressions_keep_their_meaning(azure, theirs, ours):
    assert azure({"search_space/lr": yaml.safe_load(theirs)}).spec["searchSpace"]["lr"] == yaml.safe_load(ours)


def test_exponents_that_look_like_values_are_kept_and_doubted(azure):
    result = azure({"search_space/lr/type": "loguniform"})
    assert result.spec["searchSpace"]["lr"]["logMin"] == 0.01
    assert "search_space.lr: kept, but logMin and logMax are exponents" in result.notes


def test_exponents_of_another_base_are_rewritten(azure):
    sampling = {"type": "random", "rule": "sobol", "seed": 0, "logbase": 10}
    space = {"type": "loguniform", "min_value": -3, "max_value": -1}
    result = azure({"sampling_algorithm": sampling, "search_space/lr": space})
    assert math.exp(result.spec["searchSpace"]["lr"]["logMin"]) == pytest.approx(1e-3)
    assert result.spec["sampling"] == {"algorithm": "sobol", "seed": 0}


def test_rounding_out_of_bounds_is_noted(azure):
    assert "could give 0," in azure({"search_space/lr/type": "quniform", "search_space/lr/q": 0.05}).notes
    assert "could give" not in azure({"search_space/lr/type": "quniform", "search_space/lr/q": 0.01}).notes


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (
            "{type: bandit, slack_factor: 0.1, slack_amount: 0, evaluation_interval: 0}",
            "{type: bandit, slackFactor: 0.1}",
        ),
        ("{type: bandit, slack_factor: 0, slack_amount: 2}", "{type: bandit, slackAmount: 2}"),
        (
            "{type: median_stopping, evaluation_interval: 2, delay_evaluation: 5}",
            "{type: median, evaluationInterval: 2, delayEvaluation: 5}",
        ),
        (
            "{policy_type: TruncationSelection, truncation_percentage: 20, exclude_finished_jobs: true}",
            "{type: truncation, truncationPercentage: 20, excludeFinishedTrials: true}",
        ),
    ],
)
def test_policies_keep_their_meaning(azure, theirs, ours):
    assert azure({"early_termination": yaml.safe_load(theirs)}).spec["earlyTermination"] == yaml.safe_load(ours)


def test_timeouts_are_seconds_and_defaults_are_azures(azure):
    result = azure({"sampling_algorithm": "bayesian", "limits": {"timeout": 5400, "trial_timeout": 61}})
    limits = {"maxTotalTrials": 1000, "maxConcurrentTrials": 1000, "timeout": "1h30m", "trialTimeout": "1m1s"}
    assert result.spec["limits"] == limits


def test_the_previews_schema_is_read(azure):
    changes = {"type": "sweep_job", "algorithm": "random", "sampling_algorithm": None, "limits": None}
    result = azure(changes | {"max_total_trials": 3, "timeout_minutes": 20, "trial/command": "run {search_space.lr}"})
    assert result.spec["limits"] == {"maxTotalTrials": 3, "timeout": "20m"}
    assert result.trainer["command"] == ["run", LR]


@pytest.mark.parametrize(
    ("given", "passed", "note"),
    [
        (False, "False", ""),
        ({"path": "wasbs://box@store.example.com/a.csv"}, "https://store.example.com/box/a.csv", "is not mounted"),
        ({"path": "azureml:flowers:1"}, "/mnt/inputs/data", "mount a volume"),
        ({"type": "uri_folder", "path": "./my data"}, "./my data", "is not uploaded"),
    ],
)
def test_inputs_are_written_into_the_command(azure, given, passed, note):
    result = azure({"inputs": {"data": given}, "trial/command": "run ${{inputs.data}} $[[--x ${{inputs.absent}}]]"})
    assert result.trainer["command"] == ["run", passed]
    assert note in result.notes


def test_a_pipelines_sweep_step_is_converted_with_its_component(tmp_path):
    component = {
        "type": "command",
        "inputs": {"lr": {"type": "number"}, "epochs": {"type": "integer", "default": 3}, "seed": {"default": 0}},
        "command": "run ${{inputs.lr}} ${{inputs.epochs}} ${{inputs.seed}}",
        "environment": "file:environment.yml",
    }
    (tmp_path / "train.yml").write_text(yaml.safe_dump(component))
    (tmp_path / "environment.yml").write_text("image: trainer:2")
    step = AZURE | {"trial": "./train.yml", "inputs": {"seed": "${{ parent.inputs.seed }}"}}
    pipeline = {"type": "pipeline", "inputs": {"seed": 7}, "jobs": {"tune": step, "predict": {"type": "command"}}}
    result = Converter(tmp_path, pipeline)()
    assert (result.trainer["image"], result.trainer["command"]) == ("trainer:2", ["run", LR, "3", "7"])
    assert "jobs.predict: dropped" in result.notes


def test_pytorch_processes_get_their_ranks(azure):
    resources = {"instance_count": 2, "shm_size": "4g"}
    result = azure({"resources": resources, "trial/distribution": {"type": "pytorch"}})
    assert (result.spec["trial"]["nodes"], result.env["WORLD_SIZE"], result.env["RANK"]) == (2, "2", "$(NODE_RANK)")
    assert result.pod["volumes"][0]["emptyDir"] == {"medium": "Memory", "sizeLimit": "4Gi"}
    result = azure({"trial/distribution": {"type": "pytorch", "process_count_per_instance": 4}})
    assert result.trainer["command"][:4] == ["torchrun", "--nproc-per-node=4", "--no-python", "python"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"trial/environment": "azureml:sklearn@latest"}, "trial.environment: names no container image: pass --image"),
        ({"trial": "file:train.yml"}, "trial: is kept in another file"),
        ({"trial/command": "run ${{search_space.rate}}"}, "trial.command: refers to search_space.rate"),
        ({"trial/command": "run 'open"}, "trial.command: has a quote that is never closed"),
        ({"trial/distribution": {"type": "mpi", "process_count_per_instance": 2}}, "trial.distribution.type: mpi"),
        ({"early_termination": {"type": "bandit", "slack_factor": 1, "slack_amount": 1}}, "early_termination: sets"),
        ({"sampling_algorithm": "grid"}, "search_space.lr: a grid cannot"),
        ({"limits/timeout": 0}, "limits: "),
        ({"type": "command", "$schema": "azureml"}, "type: this is a command job"),
    ],
)
def test_what_cannot_be_carried_over_is_named(azure, changes, cause):
    assert azure.refusal(changes).startswith(cause)
