"""A volume claim for the tests on the full cluster."""

import pytest


@pytest.fixture
def claim(kube):
    """A volume in the node's memory."""
    size = {"storage": "1Gi"}
    shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    folder = {"path": f"/run/sweepjob-tests/{kube.namespace}", "type": "DirectoryOrCreate"}
    for kind, spec in [
        ("PersistentVolume", {"capacity": size, "hostPath": folder}),
        ("PersistentVolumeClaim", {"resources": {"requests": size}, "volumeName": kube.namespace}),
    ]:
        kube.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": kube.namespace}, "spec": shared | spec})
    yield kube.namespace
    kube.delete("PersistentVolume", kube.namespace)
