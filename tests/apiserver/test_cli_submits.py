import base64
import io
import tarfile
from pathlib import Path

import pytest

from sweepjob import Sweep, choice
from sweepjob.api import names
from sweepjob.client.code import pack
from tests.support import manifests
from tests.support.local_sweeps import cli, manifest, write
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.waiting import eventually


@pytest.fixture
def submit(kube):
    Path("code").mkdir()
    Path("code/train.py").write_text("print()")

    def submit(sweep, *arguments, user=kube):
        return cli("submit", write(sweep), "--kubeconfig", user.kubeconfig, "-n", kube.namespace, *arguments)

    return submit


def code_maps(kube):
    return kube.list("ConfigMap", names.SWEEP_LABEL)


def test_submitting_again_edits_what_may_be_edited(kube, submit):
    assert submit(manifest(values=[1.0, 2.5])).stdout == f"sweep submitted to namespace {kube.namespace}\n"

    assert submit(manifest(values=[1.0, 2.5], limits={"maxTotalTrials": 2})).exit_code == 0
    assert kube.get("SweepJob", "sweep")["spec"]["limits"] == {"maxTotalTrials": 2}
    assert submit(manifest(values=[7])).exit_code == 0
    assert "error: spec.trial.retries: cannot be edited" in submit(manifest(trial={"retries": 1})).stderr


def test_submitting_replaces_the_search_space_that_another_client_wrote(kube, submit):
    kube.create(manifest(searchSpace={"x": {"type": "steps", "min": 1, "max": 3}, "y": {"type": "constant"}}))

    assert submit(manifest()).exit_code == 0

    assert kube.get("SweepJob", "sweep")["spec"]["searchSpace"] == manifest()["spec"]["searchSpace"]


def test_what_kubectl_get_prints_can_be_submitted(kube, submit):
    assert submit(kube.create(manifest())).exit_code == 0


def test_a_manifest_for_another_namespace_or_with_no_image_is_refused(kube, submit):
    elsewhere = manifest() | {"metadata": {"name": "sweep", "namespace": "other"}}

    assert "metadata.namespace: is other" in submit(elsewhere).stderr
    assert "needs an image" in submit(manifest(container={"image": None})).stderr
    assert kube.list("SweepJob") == []


def test_code_travels_in_a_config_map_that_goes_with_the_sweep(kube, submit):
    submit(manifest(), "--code", "code")

    [stored] = code_maps(kube)
    assert kube.get("SweepJob", "sweep")["spec"]["trial"]["code"] == {"configMapName": stored["metadata"]["name"]}
    assert base64.b64decode(stored["binaryData"][names.CODE_ARCHIVE_KEY]) == pack(Path("code"))
    kube.delete("SweepJob", "sweep")
    eventually(lambda: not code_maps(kube))


def test_credentials_reach_no_config_map_and_both_interfaces_say_so(kube, submit, caplog):
    Path("code/.env").write_text("WANDB_API_KEY=abc")
    notice = "'.env' is left out of the code"

    assert f"warning: {notice}" in submit(manifest(), "--code", "code").stderr
    caplog.clear()
    sweep = Sweep.load(write(manifest(name="python")))
    sweep.submit(code="code", kubeconfig=kube.kubeconfig, namespace=kube.namespace)
    assert notice in caplog.text

    archives = [base64.b64decode(each["binaryData"][names.CODE_ARCHIVE_KEY]) for each in code_maps(kube)]
    assert len(archives) == 2
    for archive in archives:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            assert tar.getnames() == ["train.py"]


def test_an_edit_keeps_the_code_unless_it_brings_other_code(kube, submit):
    submit(manifest(), "--code", "code")
    before = code_maps(kube)

    assert submit(manifest(suspend=True)).exit_code == 0
    assert submit(manifest(), "--code", "code").exit_code == 0
    assert code_maps(kube) == before

    Path("code/train.py").write_text("print(2)")
    assert submit(manifest(), "--code", "code").exit_code == 0

    assert len(code_maps(kube)) == 2
    newer = kube.get("ConfigMap", kube.get("SweepJob", "sweep")["spec"]["trial"]["code"]["configMapName"])
    assert base64.b64decode(newer["binaryData"][names.CODE_ARCHIVE_KEY]) == pack(Path("code"))
    kube.delete("SweepJob", "sweep")
    eventually(lambda: not code_maps(kube))


def test_a_sweep_whose_code_is_refused_is_not_left_waiting(kube, submit):
    rules = [
        {"apiGroups": [names.GROUP], "resources": ["sweepjobs"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]},
    ]
    kube.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "r"}, "rules": rules}
    )
    kube.create(manifests.bind("r", "r", kind="Role"))
    user = kube.as_service_account()
    eventually(lambda: user.can("get", "configmaps"))

    assert 'cannot create resource "configmaps"' in submit(manifest(), "--code", "code", user=user).stderr
    assert kube.list("SweepJob") == []


def test_python_submits_the_same_sweep_that_its_yaml_would(kube):
    fields = {"primary_metric": "loss", "goal": "minimize", "sampling": "grid", "image": "train", "gpus": 1}
    space = {"x": choice([1.0, 2.5, None], style="switch")}
    sweep = Sweep("built", command="python train.py", search_space=space, **fields)

    handle = sweep.submit(namespace=kube.namespace, kubeconfig=kube.kubeconfig)
    kube.kubectl("apply", "--filename=-", input=sweep.to_yaml())

    assert (handle.status().phase, handle.sweep().metadata.generation) == ("Pending", 1)
