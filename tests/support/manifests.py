"""Small valid objects for tests to start from."""

from sweepjob.api.names import API_VERSION
from sweepjob.manifest.documents import ManifestFile


def pod_spec(**fields):
    return {"restartPolicy": "Never", "containers": [{"name": "train", "image": "train", "args": ["run"]}]} | fields


def pod(name, **metadata):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name} | metadata, "spec": pod_spec()}


def sweep(name="sweep", **spec):
    """Each keyword replaces that whole field of the spec."""
    base = {
        "objective": {"primaryMetric": "accuracy", "goal": "maximize"},
        "searchSpace": {"rate": {"type": "uniform", "min": 0, "max": 1}},
        "limits": {"maxTotalTrials": 4},
        "trial": {"template": {"spec": pod_spec()}},
    }
    return {"apiVersion": API_VERSION, "kind": "SweepJob", "metadata": {"name": name}, "spec": base | spec}


def trial(name="trial", **spec):
    base = {"index": 0, "parameters": {"rate": 0.5}}
    return {"apiVersion": API_VERSION, "kind": "SweepTrial", "metadata": {"name": name}, "spec": base | spec}


def job(name, spec=None, **metadata):
    template = {"spec": spec or pod_spec()}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name} | metadata,
        "spec": {"template": template},
    }


def bind(name, role, service_account="default", kind="ClusterRole", **metadata):
    """A RoleBinding for a service account of its own namespace."""
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": name} | metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": service_account}],
    }


def load_objects(path):
    return ManifestFile(path).objects
