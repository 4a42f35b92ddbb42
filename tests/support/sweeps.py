"""Sweeps for the operator's tests, and a view of one as it runs."""

import textwrap

from sweepjob.api import names
from sweepjob.api.meta import Metadata
from tests.support import manifests
from tests.support.clusters import IMAGE_REPOSITORY
from tests.support.waiting import eventually

IMAGE = f"{IMAGE_REPOSITORY}:test"
_PRELUDE = """\
import os, signal, sys, time
from sweepjob import log
x, attempt = float(os.environ["SWEEP_PARAM_X"]), int(os.environ["SWEEP_ATTEMPT"])
def is_signalled():
    return os.path.exists("/dev/shm/signal")
"""
# containerd learns of an OOM kill and of a container's exit by separate ways, and reports a plain error if the exit
# comes first (containerd issue 8893). So the victim is a child, which the container outlives.
RUNS_OUT_OF_MEMORY = """
import subprocess, sys, time
killed = subprocess.run([sys.executable, "-c", "b'x' * 2**30"])
time.sleep(3)
sys.exit(128 - killed.returncode)
"""


def container(name, script, **fields):
    return {"name": name, "image": IMAGE, "imagePullPolicy": "Never", "command": ["python", "-c", script]} | fields


def template(script="log(accuracy=x)", trainer=None, **pod):
    """The script finds its parameter in `x` and the attempt's number in `attempt`, and has `log` imported."""
    trainer = container("train", _PRELUDE + textwrap.dedent(script), **(trainer or {}))
    return {"spec": pod | {"containers": [trainer, *pod.get("containers", ())]}}


def grid(values=(1,), script="log(accuracy=x)", *, name="sweep", trainer=None, pod=None, trial=None, **spec):
    """A sweep whose trial number N gets the Nth of the values."""
    defaults = {
        "searchSpace": {"x": {"type": "choice", "values": list(values)}},
        "sampling": {"algorithm": "grid", "initialParameters": [{"x": value} for value in values]},
        "limits": {},
        "trial": {"template": template(script, trainer, **(pod or {})), "arguments": "none", **(trial or {})},
    }
    return manifests.sweep(name, **defaults | spec)


class Watched:
    """Creates a sweep, and reads back whatever belongs to it."""

    def __init__(self, kube, manifest):
        self.kube = kube
        metadata = kube.create(manifest)["metadata"]
        self.name, self.uid = metadata["name"], metadata["uid"]
        self.origin = self.uid

    @classmethod
    def existing(cls, kube, name="sweep"):
        """One that something else has created, once it has its trials."""
        sweep = cls.__new__(cls)
        metadata = eventually(lambda: _arrived(kube.get("SweepJob", name)))
        sweep.kube, sweep.name, sweep.uid, sweep.origin = kube, name, metadata.uid, metadata.origin
        return sweep

    def status(self):
        return self.kube.get("SweepJob", self.name)["status"]

    def condition(self, kind):
        """That condition, if it holds."""
        conditions = self.status().get("conditions", ())
        return next((each for each in conditions if (each["type"], each["status"]) == (kind, "True")), None)

    def edit(self, **spec):
        self.kube.patch("SweepJob", self.name, {"spec": spec})

    def owned(self, kind, index=None):
        selector = f"{names.SWEEP_UID_LABEL}={self.uid}" + ("" if index is None else f",{names.INDEX_LABEL}={index}")
        return self.kube.list(kind, selector)

    def trials(self):
        return sorted(self.owned("SweepTrial"), key=lambda trial: trial["spec"]["index"])

    def trial_name(self, index=0):
        return names.trial_name(self.name, self.origin, index)

    def trial(self, index=0):
        """That trial's status."""
        return self.kube.get("SweepTrial", self.trial_name(index))["status"]

    def await_trial(self, index=0, timeout=90, **expected):
        def check():
            status = self.trial(index)
            assert {field: status.get(field) for field in expected} == expected, status
            return status

        return eventually(check, timeout, interval=0.2)

    def await_stall(self, reason, words):
        """A passing hitch, such as a slow mount, may stall the sweep before the awaited cause does."""

        def check():
            stalled = self.condition("Stalled") or {}
            assert stalled.get("reason") == reason, stalled
            assert words in stalled["message"], stalled
            return stalled

        return eventually(check, timeout=90, interval=0.2)

    def await_pod(self, index=0):
        """The name of that trial's pod, once it has one that is neither deleted nor ended."""

        def live_pod():
            pods = [pod for pod in self.owned("Pod", index) if "deletionTimestamp" not in pod["metadata"]]
            return next((pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")), None)

        return eventually(live_pod)["metadata"]["name"]

    def signal(self, index=0):
        """Makes `is_signalled()` true in that trial's script."""
        # The script may exit on the signal, and take this command along.
        self.kube.kubectl("exec", self.await_pod(index), "--", "touch", "/dev/shm/signal", check=False)

    def await_end(self, phase="Succeeded", timeout=150):
        def ended():
            body = self.kube.get("SweepJob", self.name)
            is_current = body["status"].get("observedGeneration") == body["metadata"]["generation"]
            return is_current and body["status"].get("completionTime") and body["status"]

        status = eventually(ended, timeout, interval=0.2)
        assert status["phase"] == phase, status
        return status


def _arrived(body):
    metadata = Metadata.model_validate(body["metadata"])
    return metadata.identity and not metadata.is_arriving and metadata


def evict(kube, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    kube.request("POST", f"/api/v1/namespaces/{kube.namespace}/pods/{pod}/eviction", eviction)
