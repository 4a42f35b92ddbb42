"""Small sweep files of each system, for tests to vary, and ways to look at what they become."""

import copy

import pytest
import yaml

from sweepjob.convert import convert
from sweepjob.errors import ManifestError

AZURE = {
    "type": "sweep",
    "sampling_algorithm": "random",
    "search_space": {"lr": {"type": "uniform", "min_value": 0.01, "max_value": 0.1}},
    "objective": {"primary_metric": "score", "goal": "Maximize"},
    "limits": {"max_total_trials": 8},
    "trial": {"command": "python train.py --lr ${{ search_space.lr }}", "environment": {"image": "trainer:1"}},
}
WANDB = {
    "program": "train.py",
    "image_uri": "trainer:1",
    "method": "random",
    "run_cap": 8,
    "metric": {"name": "score", "goal": "maximize"},
    "parameters": {"lr": {"min": 0.01, "max": 0.1}},
}
KATIB_TRAINER = {
    "name": "main",
    "image": "trainer:1",
    "command": ["python", "train.py", "--lr=${trialParameters.rate}"],
}
KATIB_POD = {"spec": {"restartPolicy": "Never", "containers": [KATIB_TRAINER]}}
KATIB = {
    "apiVersion": "kubeflow.org/v1beta1",
    "kind": "Experiment",
    "metadata": {"name": "tuning"},
    "spec": {
        "objective": {"type": "maximize", "objectiveMetricName": "score"},
        "algorithm": {"algorithmName": "random"},
        "maxTrialCount": 8,
        "parameters": [{"name": "lr", "parameterType": "double", "feasibleSpace": {"min": "0.01", "max": "0.1"}}],
        "trialTemplate": {
            "primaryContainerName": "main",
            "trialParameters": [{"name": "rate", "reference": "lr"}],
            "trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": KATIB_POD}},
        },
    },
}
KATIB_RESOURCE = "spec/trialTemplate/trialSpec"
KATIB_CONTAINER = f"{KATIB_RESOURCE}/spec/template/spec/containers/0"


def changed(source, changes):
    """A copy with a new value at each path, such as `trial/command`."""
    source = copy.deepcopy(source)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
        parent = source
        for step in steps:
            parent = parent[step]
        parent[last] = value
    return source


class Converter:
    def __init__(self, folder, source):
        self.path = folder / "My Sweep.yaml"
        self._source = source

    def __call__(self, changes=None, image=None, command=None):
        self.path.write_text(yaml.safe_dump(changed(self._source, changes or {}), sort_keys=False))
        return Result(convert(self.path, image, command))

    def refusal(self, changes, **options):
        with pytest.raises(ManifestError) as raised:
            self(changes, **options)
        assert len(raised.value.problems) == 1
        return str(raised.value)


class Result:
    def __init__(self, conversion):
        self.manifest = conversion.manifest
        self.spec = self.manifest["spec"]
        self.pod = self.spec["trial"]["template"]["spec"]
        self.trainer = self.pod["containers"][0]
        self.env = {variable["name"]: variable["value"] for variable in self.trainer.get("env", [])}
        self.notes = "\n".join(f"{field}: {text}" for field, text in conversion.notes)
