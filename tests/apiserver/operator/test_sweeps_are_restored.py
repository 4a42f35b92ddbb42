import copy
import json
import time

import pytest

from sweepjob.api import names
from tests.support.local_sweeps import cli
from tests.support.operator import StandIn
from tests.support.sweeps import Watched, grid
from tests.support.waiting import consistently, eventually

DROPPED = ("uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences", "managedFields", "namespace")


@pytest.fixture
def target(admin):
    with admin.new_namespace() as target:
        yield target


@pytest.fixture(scope="module")
def backup(admin, operator):
    """By kind: a sweep that has ended, and one with a finished trial, a running one and one to come."""
    with admin.new_namespace() as kube:
        ended = Watched(kube, grid([1, 2], name="ended", ttlAfterFinished="1h"))
        ended.edit(limits={"maxFailedTrials": 1})
        limits = {"maxConcurrentTrials": 1, "maxFailedTrials": 0, "timeout": "1h", "trialTimeout": "1h"}
        running = Watched(kube, grid([1, 2, 3], name="running", limits=limits))
        for sweep, index in ((ended, 0), (ended, 1), (running, 0)):
            StandIn(sweep, operator, index).start().finish(index + 0.5)
        StandIn(running, operator, 1).start().report(0.1)
        ended.await_end()
        running.await_trial(1, phase="Running")
        eventually(lambda: running.status()["trials"]["running"] == running.status()["trials"]["succeeded"] == 1)
        listed = json.loads(kube.kubectl("get", "pods,jobs,sweepjobs,sweeptrials", "--output=json").stdout)["items"]
    # As if it had been made a year ago.
    year = time.gmtime().tm_year
    listed = json.loads(json.dumps(listed).replace(f'"{year}-', f'"{year - 1}-'))
    return {kind: [each for each in listed if each["kind"] == kind] for kind in {each["kind"] for each in listed}}


def as_velero(kube, bodies, with_status=True):
    """Follows restoreItem in Velero's pkg/restore/restore.go: the object, and then its status if it asks for that."""
    for body in copy.deepcopy(bodies):
        metadata = {key: value for key, value in body["metadata"].items() if key not in DROPPED}
        status, body["metadata"] = body.pop("status"), metadata
        if body["kind"] == "Job":
            body["spec"]["manualSelector"] = True
        kube.create(body)
        if with_status and metadata.get("annotations", {}).get("velero.io/restore-status") == "true":
            kube.patch(
                body["kind"], metadata["name"], [{"op": "add", "path": "/status", "value": status}], "status", "json"
            )


def as_kubectl(kube, bodies, *, without_owners=True):
    """As docs/moving.md says."""
    moved = [body | {"metadata": body["metadata"] | {"namespace": kube.namespace}} for body in bodies]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": moved})
    if without_owners:
        patch = ("--type=merge", "--patch", '{"metadata": {"ownerReferences": null}}')
        text = kube.kubectl("patch", "--local", "--filename=-", *patch, "--output=json", input=text).stdout
    kube.kubectl("apply", "--filename=-", input=text)


def of(backup, kind, sweep):
    return [each for each in backup[kind] if each["metadata"]["name"].startswith(sweep)]


def await_message(kube, name, words):
    eventually(lambda: words in kube.get("SweepJob", name)["status"].get("message", ""))


@pytest.mark.parametrize("restore", [as_velero, as_kubectl])
def test_sweeps_come_back_whole_and_no_finished_trial_runs_again(target, operator, backup, restore):
    restore(target, [*backup["SweepJob"], *backup["SweepTrial"]])
    ended, running = Watched.existing(target, "ended"), Watched.existing(target, "running")

    (before,) = of(backup, "SweepJob", "ended")
    assert ended.await_end() == before["status"] | {"origin": before["metadata"]["uid"], "observedGeneration": 1}
    assert [each["status"] for each in ended.trials()] == [each["status"] for each in of(backup, "SweepTrial", "ended")]
    StandIn(running, operator, 1).start().finish(0.2)
    assert [job["metadata"]["name"] for job in running.owned("Job", 0) + ended.owned("Job")] == []
    StandIn(running, operator, 2).start().finish(0.3)
    assert running.await_end()["reason"] == "SearchSpaceExhausted"
    trials = [each["status"] for each in running.trials()]
    assert [(each["attempt"], each["score"]) for each in trials] == [(1, 0.5), (2, 0.2), (1, 0.3)]
    assert trials[1]["runningSeconds"] < 3600
    listed = cli("trials", "running", "--kubeconfig", target.kubeconfig, "-n", target.namespace).stdout
    assert listed.count("Succeeded") == 3

    target.delete_all("SweepJob")
    eventually(lambda: not target.list("SweepTrial"))


def test_nothing_runs_until_the_last_trial_is_back(target, operator, backup):
    (sweep,), (finished, running) = of(backup, "SweepJob", "running"), of(backup, "SweepTrial", "running")
    workloads = [*of(backup, "Pod", "running"), *of(backup, "Job", "running")]
    assert all(each["metadata"]["labels"]["velero.io/exclude-from-backup"] == "true" for each in workloads)

    as_velero(target, [*workloads, sweep, running])
    await_message(target, "running", "1 of 2 trials are back")
    operator.stop()
    operator.start()
    as_velero(target, [finished], with_status=False)
    await_message(target, "running", "1 finished trials have come back without their status")
    eventually(lambda: not target.list("Job") and not target.list("Pod"))

    target.patch("SweepTrial", finished["metadata"]["name"], {"status": finished["status"]}, "status")
    restored = Watched.existing(target, "running")
    restored.await_pod(1)
    assert restored.trial(0) == finished["status"]
    assert restored.owned("Job", 0) == []

    target.patch("SweepJob", "running", {"metadata": {"annotations": None}})
    assert Watched.existing(target, "running").origin == sweep["metadata"]["uid"]


def test_trials_that_keep_their_old_owner_are_collected_and_the_sweep_waits_for_a_decision(target, backup):
    as_kubectl(target, of(backup, "SweepTrial", "running"), without_owners=False)
    eventually(lambda: not target.list("SweepTrial"))
    as_kubectl(target, of(backup, "SweepJob", "running"))
    await_message(target, "running", "0 of 2 trials are back")
    assert target.list("Job") == []

    target.kubectl("annotate", "sweepjob", "running", f"{names.ACCEPT_LOSSES_ANNOTATION}=true")

    restored = Watched.existing(target, "running")
    restored.await_pod(2)
    assert restored.status()["bestTrial"]["score"] == 0.5


def test_a_copy_with_no_status_waits_unless_it_is_meant_as_a_new_sweep(target, backup):
    (sweep,) = of(backup, "SweepJob", "ended")
    as_velero(target, [sweep], with_status=False)
    as_kubectl(target, [sweep | {"metadata": sweep["metadata"] | {"name": "renamed"}}])
    await_message(target, "ended", "has come without its status")
    Watched.existing(target, "renamed").await_pod(0)
    consistently(lambda: not target.list("Job", f"{names.SWEEP_LABEL}=ended"), duration=1)

    target.kubectl("annotate", "sweepjob", "ended", f"{names.IDENTITY_ANNOTATION}-")

    Watched.existing(target, "ended").await_pod(0)
