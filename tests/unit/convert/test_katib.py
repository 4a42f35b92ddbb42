from unittest.mock import ANY

import pytest
import yaml

from sweepjob.convert import convert
from tests.unit.convert.sources import KATIB, KATIB_CONTAINER, KATIB_POD, KATIB_RESOURCE, KATIB_TRAINER, changed

COMMAND = ["python", "train.py", "--lr=${{parameters.lr}}"]
COLLECTOR = "spec/metricsCollectorSpec"


def algorithm(name, **settings):
    return {"algorithmName": name, "algorithmSettings": [{"name": k, "value": v} for k, v in settings.items()]}


def pytorch_job(worker=KATIB_POD, kind="PyTorchJob", key="pytorchReplicaSpecs"):
    roles = {"Master": {"template": KATIB_POD}, "Worker": {"replicas": 2, "template": worker}}
    return {KATIB_RESOURCE: {"kind": kind, "spec": {key: roles}}}


def test_a_plain_experiment_becomes_a_short_manifest(katib):
    assert katib().spec == {
        "objective": {"primaryMetric": "score", "goal": "maximize"},
        "searchSpace": {"lr": {"type": "uniform", "min": 0.01, "max": 0.1}},
        "sampling": {"algorithm": "random"},
        "limits": {"maxTotalTrials": 8, "maxConcurrentTrials": 3},
        "metrics": {"source": "stdout", "patterns": [ANY]},
        "trial": {"arguments": "none", "template": {"spec": {"containers": [KATIB_TRAINER | {"command": COMMAND}]}}},
    }


@pytest.mark.parametrize(
    ("kind", "theirs", "ours"),
    [
        ("int", "{min: '2', max: '5'}", "{type: steps, min: 2, max: 5}"),
        ("double", "{min: '0.1', max: '0.5', step: '0.2'}", "{type: steps, min: 0.1, max: 0.5, step: 0.2}"),
        ("double", "{min: '1e-3', max: '1', distribution: logUniform}", "{type: loguniform, min: 0.001, max: 1}"),
        ("int", "{min: '1', max: '9', distribution: logUniform}", "{type: qloguniform, min: 1, max: 9, q: 1}"),
        ("double", "{min: '0', max: '6', distribution: normal}", "{type: normal, mu: 3, sigma: 1}"),
        ("discrete", "{list: ['16', '32']}", "{type: choice, values: [16, 32]}"),
        ("discrete", "{list: ['0.5', '1']}", "{type: choice, values: ['0.5', '1']}"),
        ("categorical", "{list: ['True', '007']}", "{type: choice, values: ['True', '007']}"),
    ],
)
def test_parameters_keep_their_meaning(katib, kind, theirs, ours):
    result = katib({"spec/parameters/0/parameterType": kind, "spec/parameters/0/feasibleSpace": yaml.safe_load(theirs)})
    assert result.spec["searchSpace"]["lr"] == yaml.safe_load(ours)


def test_a_model_based_algorithm_becomes_bayesian_search(katib):
    result = katib({"spec/algorithm": algorithm("tpe", random_state="10", gamma="0.2")})
    assert result.spec["sampling"] == {"seed": 10}
    assert "tpe becomes" in result.notes
    assert "algorithmSettings.gamma: dropped" in result.notes


def test_hyperband_gives_every_trial_the_full_resource(katib):
    result = katib({"spec/algorithm": algorithm("hyperband", resource_name="lr", r_l="16", eta="2")})
    assert result.spec["searchSpace"]["lr"] == {"type": "constant", "value": 16}
    assert result.spec["earlyTermination"] == {"type": "asha", "reductionFactor": 2}


def test_counts_are_shifted_where_katib_counts_differently(katib):
    result = katib({"spec/earlyStopping": algorithm("medianstop"), "spec/maxFailedTrialCount": 1})
    assert result.spec["earlyTermination"] == {"type": "median", "delayEvaluation": 4, "minTrials": 4}
    assert result.spec["limits"]["maxFailedTrials"] == 0


def test_the_goal_and_the_strategy_are_kept(katib):
    result = katib(
        {"spec/objective/goal": 0, "spec/objective/metricStrategies": [{"name": "score", "value": "latest"}]}
    )
    assert result.spec["objective"] == {"primaryMetric": "score", "goal": "maximize", "scoreBy": "last", "target": 0}


def test_the_jobs_settings_and_metadata_are_kept(katib):
    references = {"rate": "lr", "a": "${trialSpec.Name}", "b": "${trialSpec.Labels[x]}", "c": "${trialSpec.Labels[z]}"}
    result = katib(
        {
            f"{KATIB_RESOURCE}/metadata": {"labels": {"x": "one", "z": "two"}},
            f"{KATIB_RESOURCE}/spec/backoffLimit": 2,
            f"{KATIB_RESOURCE}/spec/activeDeadlineSeconds": 600,
            f"{KATIB_CONTAINER}/args": ["${trialParameters.a}", "${trialParameters.b}", "${trialParameters.c}"],
            "spec/trialTemplate/trialParameters": [{"name": k, "reference": v} for k, v in references.items()],
        }
    )
    assert result.trainer["args"] == ["${{trial.name}}", "one", "two"]
    assert result.spec["trial"]["jobMetadata"] == {"labels": {"x": "one", "z": "two"}}
    assert (result.spec["trial"]["retries"], result.spec["limits"]["trialTimeout"]) == (2, "10m")


def test_a_metrics_file_is_sent_to_the_log(katib):
    collector = {COLLECTOR: {"collector": {"kind": "File"}, "source": {"fileSystemPath": {"path": "/data/m.log"}}}}
    assert katib(collector | {f"{KATIB_CONTAINER}/args": ["--log=/data/m.log"]}).trainer["args"] == [
        "--log=/dev/stdout"
    ]
    result = katib(collector)
    assert result.trainer["command"] == ["sh", "-c", f"ln -sf /dev/stdout /data/m.log\nexec {' '.join(COMMAND)}"]
    assert result.trainer["volumeMounts"] == [{"name": "metrics", "mountPath": "/data"}]


def test_event_files_are_read_where_they_were(katib):
    collector = {"collector": {"kind": "TensorFlowEvent"}, "source": {"fileSystemPath": {"path": "/logs"}}}
    assert katib({COLLECTOR: collector}).spec["metrics"] == {"source": "tensorboard", "path": "/logs"}


def test_a_pytorch_job_becomes_a_multi_node_trial(katib):
    result = katib(pytorch_job())
    assert (result.spec["trial"]["nodes"], result.env["WORLD_SIZE"]) == (3, "3")


def test_a_train_job_becomes_a_multi_node_trial(katib):
    trainer = {"numNodes": 2, "image": "trainer:1", "command": KATIB_TRAINER["command"]}
    resource = {"kind": "TrainJob", "spec": {"runtimeRef": {"name": "torch-distributed"}, "trainer": trainer}}
    result = katib({KATIB_RESOURCE: resource, "spec/trialTemplate/primaryContainerName": "node"})
    assert (result.spec["trial"]["nodes"], result.trainer["command"]) == (2, COMMAND)


def test_a_template_is_found_in_a_config_map_in_the_same_file(katib):
    expected = katib().manifest
    reference = {"spec/trialTemplate/configMap": {"configMapName": "shapes", "templatePath": "job.yaml"}}
    assert "add that to this file" in katib.refusal(reference)
    data = {"job.yaml": yaml.safe_dump(KATIB["spec"]["trialTemplate"]["trialSpec"])}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shapes"}, "data": data}
    katib.path.write_text(yaml.safe_dump_all([config_map, changed(KATIB, reference | {KATIB_RESOURCE: None})]))
    assert convert(katib.path).manifest == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"apiVersion": "kubeflow.org/v1alpha3"}, "apiVersion: kubeflow.org/v1alpha3 is not read"),
        ({"spec/algorithm": algorithm("pbt")}, "algorithmName: pbt cannot be carried over"),
        ({COLLECTOR: {"collector": {"kind": "Custom"}}}, "kind: a Custom collector"),
        ({f"{KATIB_RESOURCE}/kind": "Workflow"}, "kind: Workflow cannot be carried over"),
        ({f"{KATIB_CONTAINER}/image": "trainer:${trialParameters.rate}"}, "outside the trainer's command"),
        ({f"{KATIB_CONTAINER}/env": [{"name": {"A": "1"}}]}, "env[0].name: "),
        ({f"{KATIB_CONTAINER}/command": ["run"]}, "lr never reaches the trainer"),
        ({"spec/objective/metricStrategies": [{"name": "score", "value": "min"}]}, "by its worst value"),
        (pytorch_job(worker=KATIB_POD | {"metadata": {"labels": {"a": "b"}}}), "templates differ"),
        (pytorch_job(kind="TFJob", key="tfReplicaSpecs"), "TFJob with several pods"),
    ],
)
def test_what_cannot_be_carried_over_is_named(katib, changes, cause):
    assert cause in katib.refusal(changes)
