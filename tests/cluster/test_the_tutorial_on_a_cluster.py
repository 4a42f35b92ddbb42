"""Runs the files and commands of docs/tutorial.md. What differs from the page:

- An image with PyTorch's CUDA wheels would take minutes to build. So trials run in the digits image, with conda-forge's
  CPU build of PyTorch mounted from the node. The GPUs that they get are only advertised.
- The sweep has 6 trials instead of 100.
"""

import os
from pathlib import Path

import pytest
import yaml

from hack import conda_forge
from sweepjob.api import names
from tests.support import tutorial
from tests.support.clusters import DIGITS_IMAGE, LocalCluster
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.prerequisites import run

TRIALS = 6


@pytest.fixture
def pytorch(cluster, tmp_path):
    if not isinstance(cluster, LocalCluster):
        pytest.skip("the tutorial's test mounts PyTorch from this machine, which a kind node cannot see")
    folder = tmp_path / "pytorch"
    conda_forge.install(["cpu-pytorch.txt"], folder)
    # This writes the bytecode that each trial would otherwise compile again.
    run(folder / "bin/python", "-E", "-c", "import torch._dynamo")
    return folder


def with_the_namespace_as_default(kube, kubeconfig):
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = kube.namespace
    kubeconfig.touch(mode=0o600)
    kubeconfig.write_text(yaml.safe_dump(config))
    return kube.environment | {"KUBECONFIG": str(kubeconfig)}


def fit_to_this_cluster(path, pytorch):
    manifest = yaml.safe_load(path.read_text())
    manifest["spec"]["limits"]["maxTotalTrials"] = TRIALS
    pod = manifest["spec"]["trial"]["template"]["spec"]
    pod["volumes"] = [{"name": "pytorch", "hostPath": {"path": str(pytorch)}}]
    pod["containers"][0] |= {
        "image": DIGITS_IMAGE,
        "imagePullPolicy": "Never",
        "env": [{"name": "PATH", "value": f"/pytorch/bin:{os.defpath}"}],
        "volumeMounts": [{"name": "pytorch", "mountPath": "/pytorch", "readOnly": True}],
        # As in PyTorch's own images.
        "securityContext": {"runAsUser": 0},
    }
    path.write_text(yaml.safe_dump(manifest))


@pytest.mark.alone
def test_from_a_script_to_the_winning_model(kube, pytorch, tmp_path):
    reader = tutorial.Reader(pytorch, with_the_namespace_as_default(kube, tmp_path / "kubeconfig"))
    fit_to_this_cluster(Path("cluster.yaml"), pytorch)

    printed = reader.follow(tutorial.CLUSTER)

    result = reader.check_the_winner("spirals-large")
    assert len(result.trials) == TRIALS
    assert all(f"sweeptrial.sweepjob.dev/{trial.metadata.name} " in printed for trial in result.trials)
    assert kube.list("Job", names.TRIAL_LABEL) == []
