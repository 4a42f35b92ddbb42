"""The operator as a process, against an API server that has no kubelet. Tests play the part of the pods."""

import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import requests
from prometheus_client.parser import text_string_to_metric_families

from sweepjob.api.names import SIDECAR_CONTAINER
from sweepjob.metrics.batch import REPORTS_PATH, TOKEN_AUDIENCE, Batch
from sweepjob.metrics.report import Report
from tests.support.ports import free_ports
from tests.support.waiting import eventually

http = requests.Session()
http.trust_env = False


def samples(metrics_text, name):
    families = text_string_to_metric_families(metrics_text)
    return [sample for family in families for sample in family.samples if sample.name == name]


class OperatorProcess:
    """Runs with the chart's settings, service account and admission policies."""

    def __init__(self, release, log_path, **variables):
        self.reports_port, self._admin_port = free_ports(2)
        self.log_path = log_path
        self._environment = release.operator_environment() | {
            "SWEEPJOB_BIND_ADDRESS": "127.0.0.1",
            "SWEEPJOB_REPORTS_PORT": str(self.reports_port),
            "SWEEPJOB_ADMIN_PORT": str(self._admin_port),
            **variables,
        }
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGCONT)
        self.stop(signal.SIGTERM)
        print(self.log_path.read_text()[-8000:])
        assert "unexpected error" not in self.log_path.read_text()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen([sys.executable, "-m", "sweepjob.kube"], env=self._environment, stderr=log)

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait(30)

    def metric(self, name, **labels):
        """None while the process does not answer or has no such sample."""
        try:
            text = self.metrics_text()
        except requests.ConnectionError:
            return None
        return next((sample.value for sample in samples(text, name) if sample.labels == labels), None)

    def metrics_text(self):
        return http.get(f"http://127.0.0.1:{self._admin_port}/metrics", timeout=30).text

    def await_leadership(self):
        eventually(lambda: self.metric("sweepjob_leader"))

    def post(self, token, body, path=REPORTS_PATH):
        url = f"http://127.0.0.1:{self.reports_port}{path}"
        return http.post(url, data=body, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=30)


def timestamp(seconds_ago=0):
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def batch(first, values, final=False):
    return Batch(first, [Report({"accuracy": value}) for value in values], final).encode()


def container_statuses(state):
    return [
        {"name": name, "state": state, "image": "image", "imageID": "", "ready": False, "restartCount": 0}
        for name in (SIDECAR_CONTAINER, "train")
    ]


class StandIn:
    """A trial's real pod, whose status the test writes and in whose name it reports."""

    def __init__(self, sweep, operator, index=0, name=None):
        self._kube, self.operator = sweep.kube, operator
        self.name = name or sweep.await_pod(index)
        self.token = self._kube.token(pod=self.name, audience=TOKEN_AUDIENCE)
        self._started_at = timestamp()
        self.values = []

    def start(self):
        self.set_status("Running", {"running": {"startedAt": self._started_at}})
        return self

    def report(self, *values, final=False):
        """Sends everything so far, as a sidecar does that has heard of nothing being stored."""
        self.values += values

        def is_received():
            try:
                return self.operator.post(self.token, batch(0, self.values, final)).ok
            except requests.ConnectionError:
                return False

        eventually(is_received, interval=0.2)

    def finish(self, *values, code=0):
        self.report(*values, final=True)
        self.exit(code)

    def exit(self, code=0, phase=None, **status):
        ended = {"exitCode": code, "startedAt": self._started_at, "finishedAt": timestamp()}
        self.set_status(phase or ("Failed" if code else "Succeeded"), {"terminated": ended}, **status)

    def set_status(self, phase, state, **status):
        statuses = container_statuses(state)
        self._kube.patch(
            "Pod", self.name, {"status": {"phase": phase, "containerStatuses": statuses} | status}, "status"
        )

    def bind(self, node="gone-node"):
        """A pod that is on a node outlasts its deletion until a kubelet confirms it."""
        binding = {"metadata": {"name": self.name}, "target": {"kind": "Node", "name": node}}
        self._kube.request("POST", f"/api/v1/namespaces/{self._kube.namespace}/pods/{self.name}/binding", binding)
        return self
