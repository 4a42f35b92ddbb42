import json
from functools import partial
from pathlib import Path

import pytest

import sweepjob
from sweepjob.api import names
from tests.support.local_sweeps import cli, killed, manifest, run, write
from tests.support.manifests import bind
from tests.support.operator import StandIn
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.sweeps import Watched
from tests.support.waiting import eventually

# The table in docs/install.md.
RIGHTS = {
    "sweepjobs": "get list create patch delete",
    "sweeptrials": "get list watch create patch",
    "configmaps": "get create",
    "jobs": "get",
}


def user_with(kube, rights):
    rules = [
        {"apiGroups": ["", "batch", names.GROUP], "resources": [resource], "verbs": verbs.split()}
        for resource, verbs in rights.items()
    ]
    kube.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "user"}, "rules": rules}
    )
    kube.create(bind("user", "user", kind="Role"))
    user = kube.as_service_account()
    eventually(lambda: user.can("get", "sweepjobs", names.GROUP))
    return lambda *arguments, run=cli: run(*arguments, "--kubeconfig", user.kubeconfig, "-n", kube.namespace)


@pytest.fixture
def user(kube, operator):
    Path("code").mkdir()
    Path("code/train.py").write_text("print()")
    return user_with(kube, RIGHTS)


def tried_locally(**options):
    result = run(manifest(values=[1.0, 2.5, 3], limits={"maxTotalTrials": 2}, **options))
    cli("export", "sweep", "--local", "--to", "export.json")
    return result


def unfinished(**options):
    run(manifest(limits={"maxTotalTrials": 2}, **options))
    sweepjob.get("sweep")._store.edit(
        lambda job: job.model_copy(update={"spec": job.spec.model_copy(update={"limits": type(job.spec.limits)()})})
    )
    cli("export", "sweep", "--local", "--to", "export.json")


def results(trials):
    return [(each["metadata"]["name"], each["spec"], each["status"] | {"outputs": None}) for each in trials]


def test_a_sweep_tried_locally_continues_on_the_cluster_and_comes_home(kube, operator, user):
    local = tried_locally()

    imported = user("import", "export.json", "--code", "code")

    assert imported.stdout == f"sweep imported into namespace {kube.namespace}, with 2 trials\n"
    sweep = Watched.existing(kube)
    assert results(sweep.trials()) == results(local.to_dict()["trials"])
    assert user("wait", "sweep").exit_code == 0
    assert user("best", "sweep", "-o", "args").stdout == "--x=2.5\n"
    assert kube.list("Job") == []

    assert user("submit", write(manifest(values=[1.0, 2.5, 3])), "--code", "code").exit_code == 0
    StandIn(sweep, operator, 2).start().finish(3)
    sweep.await_end()
    assert user("export", "sweep", "--to", "back.json").stderr == ""
    assert "already has a sweep" in user("import", "export.json").stderr

    cli("delete", "sweep", "--local")
    assert cli("import", "back.json", "--local").exit_code == 0
    assert results(run(manifest(values=[1.0, 2.5, 3])).to_dict()["trials"]) == results(sweep.trials())

    user("delete", "sweep")
    assert user("import", "back.json").exit_code == 0
    code = kube.get("SweepJob", "sweep")["spec"]["trial"]["code"]["configMapName"]
    assert (
        kube.get("ConfigMap", code)["binaryData"][names.CODE_ARCHIVE_KEY]
        == json.loads(Path("back.json").read_text())["code"]
    )
    assert len(Watched.existing(kube).trials()) == 3


def test_files_that_stay_behind_are_pointed_out(kube, user):
    run(manifest("touch model; report $X"))
    cli("export", "sweep", "--local", "--files", "best", "--to", "export.json")

    assert "files stay behind" in user("import", "export.json").stderr
    assert "outputs" not in kube.get("SweepJob", "sweep")["status"]["bestTrial"]
    assert "holds no files" in user("export", "sweep", "--files", "all").stderr


def test_an_imported_sweep_is_a_parent(kube, user):
    tried_locally(container={"image": None})
    assert "can be read and learned from" in user("import", "export.json", "--name", "laptop").stderr

    child = manifest(
        values=[1.0, 2.5, 3], name="child", sampling={"algorithm": "grid"}, warmStart={"parents": ["laptop"]}
    )
    child = Watched(kube, child)

    child.await_pod(0)
    assert [trial["spec"]["parameters"] for trial in child.trials()] == [{"x": 3}]
    assert child.status()["parentTrials"] == {"total": 2, "used": 2}


def test_an_import_that_dies_at_any_write_runs_nothing_and_can_be_finished(kube, user):
    unfinished(container={"image": None})
    assert "add --image" in user("import", "export.json").stderr
    command = ("import", "export.json", "--image", "train", "--code", "code")

    # Before the code, each of the two trials, and the sweep's own status.
    for module, function, call in [
        ("shipping", "ship", 1),
        ("uploading", "_create", 1),
        ("uploading", "_create", 2),
        ("uploading", "_carrying", 3),
    ]:
        user(*command, run=partial(killed, f"sweepjob.client.{module}", function, call))
        eventually(lambda: kube.get("SweepJob", "sweep")["status"].get("reason") == "Importing")
        assert user("trials", "sweep").stdout == ""
        assert kube.list("Job") == []
    assert "still being imported" in user("export", "sweep").stderr
    assert "begun with other options" in user(*command, "--image", "other").stderr
    assert "still being imported" in user("submit", write(manifest())).stderr
    child = Watched(kube, manifest(name="child", warmStart={"parents": ["sweep"]}))
    eventually(lambda: "Its parent sweep is still being imported" in child.status().get("message", ""))

    assert user(*command, "--suspend").exit_code == 0

    sweep = Watched.existing(kube)
    assert user("submit", write(manifest(limits={}))).exit_code == 0
    assert kube.get("SweepJob", "sweep")["spec"]["suspend"]
    eventually(lambda: sweep.status()["phase"] == "Suspended")
    assert sweep.owned("Job") == []
    user("resume", "sweep")
    sweep.await_pod(2)
    assert [trial["status"].get("score") for trial in sweep.trials()] == [1, 2, None]
    assert len(sweep.owned("Job")) == 1


def test_without_the_right_to_create_trials_nothing_is_made(kube):
    tried_locally()

    refused = user_with(kube, RIGHTS | {"sweeptrials": "get list"})("import", "export.json")

    assert 'cannot create resource "sweeptrials"' in refused.stderr
    assert kube.list("SweepJob") == []


def test_a_rerun_on_the_cluster_outlives_its_source_and_another_runs_here(kube, operator, user):
    tried_locally()
    user("import", "export.json", "--code", "code")
    source = sweepjob.get("sweep", kubeconfig=kube.kubeconfig, namespace=kube.namespace)

    assert "already has a sweep" in user("rerun", "sweep", "--name", "sweep").stderr
    handle = sweepjob.rerun(source, 0)
    assert "with accuracy 7" in user("rerun", "sweep", "--local", "--set", "x=7").stdout
    source.delete()

    again = Watched.existing(kube, handle.name)
    pod = StandIn(again, operator).start()
    assert {"name": "SWEEP_PARAM_X", "value": "1.0"} in kube.get("Pod", pod.name)["spec"]["containers"][-1]["env"]
    pod.finish(0.5)
    assert handle.wait().mean_score == 0.5
    eventually(
        lambda: (
            [each["metadata"]["labels"][names.SWEEP_LABEL] for each in kube.list("ConfigMap", names.SWEEP_LABEL)]
            == [handle.name]
        )
    )
