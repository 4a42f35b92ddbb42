"""A simulated sweep is stored as the operator would store it, and read back through the commands."""

import json

import pytest

from sweepjob.analysis.replay import replay
from sweepjob.api import names
from tests.support import manifests
from tests.support.local_sweeps import cli
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.recorded import sweep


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
