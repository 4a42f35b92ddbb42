"""A simulated sweep is stored as the operator would store it, and read back through the commands."""

import json

import pytest
from playwright.sync_api import expect

from sweepjob.analysis.replay import replay
from sweepjob.api import names
from sweepjob.client import Scope
from tests.support import manifests
from tests.support.browser import Screen, chromium
from tests.support.dashboard import ask, order, serving
from tests.support.local_sweeps import cli
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.recorded import store, sweep
from tests.support.waiting import eventually


@pytest.fixture
def result(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    simulated = sweep(12, trial={"template": {"spec": manifests.pod_spec()}})
    job = simulated.sweep.to_dict()
    uid = kube.create(job)["metadata"]["uid"]
    kube.patch("SweepJob", "resnet", {"status": job["status"]}, "status")
    for trial in (each.to_dict() for each in simulated.trials):
        trial["metadata"]["labels"][names.SWEEP_UID_LABEL] = uid
        kube.create(trial)
        kube.patch("SweepTrial", trial["metadata"]["name"], {"status": trial["status"]}, "status")
    return simulated


def test_the_report_and_the_replay_are_those_of_the_records(kube, result):
    page = cli("report", "resnet", "-n", kube.namespace, "--output", "-").stdout
    view = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    assert view["namespace"] == kube.namespace
    assert [trial.get("score") for trial in view["trials"]] == [trial.status.score for trial in result.trials]

    assert json.loads(cli("replay", "resnet", "-n", kube.namespace, "-o", "json").stdout) == replay(result).to_dict()


def test_the_dashboard_steers_with_the_users_own_rights(kube, result):
    uid = kube.get("SweepJob", "resnet")["metadata"]["uid"]
    raising = {"action": "raise", "uid": uid, "limits": {"maxTotalTrials": 20}}
    # Only a record whose name follows from the sweep's uid can be steered.
    labels = {names.SWEEP_UID_LABEL: uid, names.INDEX_LABEL: "12"}
    metadata = {"name": (name := names.trial_name("resnet", uid, 12)), "labels": labels}
    spec = {"index": 12, "parameters": {}}
    kube.create(result.trials[0].to_dict() | {"metadata": metadata, "spec": spec})
    kube.kubectl("create", "serviceaccount", "reader")
    kube.kubectl("create", "role", "reader", "--verb=get,list,watch", "--resource=sweepjobs,sweeptrials")
    kube.kubectl("create", "rolebinding", "reader", "--role=reader", f"--serviceaccount={kube.namespace}:reader")
    reader = kube.as_service_account("reader")
    eventually(lambda: reader.can("list", "sweepjobs", names.GROUP))

    with serving(Scope(kubeconfig=reader.kubeconfig, namespace=kube.namespace)) as server:
        assert "cannot patch" in order(server, "resnet", raising)[1]
    with serving(Scope(namespace=kube.namespace)) as server:
        assert order(server, "resnet", raising)[0] == 200
        assert order(server, "resnet", {"action": "stop", "uid": uid, "trial": name})[0] == 200

    assert kube.get("SweepJob", "resnet")["spec"]["limits"] == {"maxTotalTrials": 20, "maxConcurrentTrials": 4}
    assert kube.get("SweepTrial", name)["spec"]["stop"]


def test_the_dashboard_tells_a_lost_cluster_from_a_deleted_sweep(kube, result, control_plane, own_folder, monkeypatch):
    # Naming the namespace in the scope would leave local sweeps out.
    kubeconfig = kube.kubeconfig.copy(own_folder / "kubeconfig")
    kube.kubectl("config", "set-context", "--current", f"--namespace={kube.namespace}", f"--kubeconfig={kubeconfig}")
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    kube.patch("SweepJob", "resnet", {"status": {"phase": "Running"}}, "status")
    store(sweep(1, name="local"), own_folder)
    with serving(Scope()) as server, chromium() as browser:
        page = Screen(browser, server.url, height=600).page
        notice = page.get_by_role("alert")
        page.get_by_label("Sweep", exact=True).select_option(label="resnet")
        expect(page.get_by_role("status")).to_have_text("12 trials")

        control_plane.stop_apiserver()
        try:
            assert [each["name"] for each in json.loads(ask(server, f"{server.prefix}sweeps")[1])] == ["local"]
            expect(notice).to_contain_text("Cannot reach the cluster")
            expect(page.get_by_role("status")).to_have_text("12 trials")
        finally:
            control_plane.start_apiserver()

        kube.delete("SweepJob", "resnet")
        page.mouse.wheel(0, 1500)
        expect(notice).to_contain_text("There is no sweep 'resnet'")
        expect(notice).to_be_in_viewport(ratio=1)
