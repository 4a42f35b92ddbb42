"""A Helm release of the chart."""

import json
from dataclasses import dataclass
from pathlib import Path

from hack.paths import CHART
from tests.support.kube import Kube

NAME = "sweepjob"
NAMESPACE = "sweepjob-system"


@dataclass
class Release:
    """`kube` is an admin's client for the release's namespace. The operator's objects are named `name`."""

    kube: Kube
    name: str = NAME
    chart: Path = CHART

    def install(self, values, *options):
        """Installs or upgrades, into a namespace that enforces the restricted Pod Security profile."""
        metadata = {"name": self.kube.namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        self.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        flags = ("--install", "--values", "-", "--reset-values", "--force-conflicts", *options)
        self.kube.helm("upgrade", self.name, self.chart, *flags, input=json.dumps(values))

    def uninstall(self):
        self.kube.helm("uninstall", self.name)

    def values(self):
        """The values that it was installed with."""
        return json.loads(self.kube.helm("get", "values", self.name, "--output", "json").stdout)

    def pods(self):
        return self.kube.list("Pod", f"app.kubernetes.io/instance={self.name}")

    def as_operator(self):
        """A client with exactly the operator's rights."""
        return self.kube.as_service_account(self.name)

    def operator_environment(self):
        """An environment to run the operator in as a process: its Deployment's variables and its real rights."""
        (container,) = self.kube.get("Deployment", self.name)["spec"]["template"]["spec"]["containers"]
        variables = {each["name"]: each["value"] for each in container["env"] if "value" in each}
        pod = {"SWEEPJOB_POD_NAME": "operator"}
        return self.kube.environment | {"KUBECONFIG": str(self.as_operator().kubeconfig)} | variables | pod
