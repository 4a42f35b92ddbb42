import pytest

from tests.support.sweeps import IMAGE, Watched, grid, template
from tests.support.waiting import eventually


def named(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields


def await_cause(sweep, reason, words):
    eventually(lambda: words in sweep.await_trial(phase="Pending", reason=reason)["message"])
    sweep.await_stall(reason, words)
    assert sweep.status()["phase"] == "Pending"


def await_recovery(sweep):
    sweep.await_end()
    assert (sweep.trial()["failures"], sweep.condition("Stalled")) == (0, None)


def test_no_node_fits(kube):
    sweep = Watched(kube, grid(pod={"nodeSelector": {f"pools.test/{kube.namespace}": "gpu"}}))
    await_cause(sweep, "Unschedulable", "didn't match")
    node = kube.list("Node")[-1]["metadata"]["name"]
    kube.patch("Node", node, {"metadata": {"labels": {f"pools.test/{kube.namespace}": "gpu"}}})
    await_recovery(sweep)


@pytest.mark.parametrize("resource", ["pods", "count/jobs.batch"])
def test_the_quota_is_used_up(kube, resource):
    kube.create(named("ResourceQuota", "budget", spec={"hard": {resource: "0"}}))
    eventually(lambda: kube.get("ResourceQuota", "budget")["status"]["used"])
    sweep = Watched(kube, grid())
    await_cause(sweep, "QuotaExceeded", "budget")
    kube.delete("ResourceQuota", "budget")
    await_recovery(sweep)


def test_the_image_is_misspelt(kube):
    sweep = Watched(kube, grid(trainer={"image": f"{IMAGE}-typo"}))
    await_cause(sweep, "ErrImageNeverPull", "typo")
    sweep.edit(trial={"template": template()})
    await_recovery(sweep)


def test_the_service_account_is_missing(kube):
    sweep = Watched(kube, grid(pod={"serviceAccountName": "trainer"}))
    await_cause(sweep, "ServiceAccountMissing", "trainer")
    kube.create(named("ServiceAccount", "trainer"))
    await_recovery(sweep)


def test_a_volume_is_missing(kube):
    volume = {"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]}
    sweep = Watched(kube, grid(pod=volume, trainer={"volumeMounts": [{"name": "settings", "mountPath": "/settings"}]}))
    await_cause(sweep, "FailedMount", 'configmap "settings" not found')
    kube.create(named("ConfigMap", "settings"))
    await_recovery(sweep)


def test_pod_security_refuses_the_trainer_but_not_the_sidecar(kube):
    kube.patch(
        "Namespace", kube.namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    sweep = Watched(kube, grid())
    await_cause(sweep, "PodSecurity", 'container "train"')
    restricted = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    sweep.edit(trial={"template": template(trainer={"securityContext": restricted})})
    await_recovery(sweep)
