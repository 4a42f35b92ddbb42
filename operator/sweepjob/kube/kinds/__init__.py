"""The kinds of workload that an attempt can run as, one in each file."""

from typing import Protocol

from sweepjob.api.base import Json
from sweepjob.kube.cluster.server import Resource
from sweepjob.kube.cluster.views import WorkloadView
from sweepjob.kube.kinds.job import Job


class Kind(Protocol):
    name: str
    resource: Resource

    def spec(self, template: Json, nodes: int) -> Json:
        """Runs the pod template once on each node, and restarts nothing."""

    def leader(self, name: str) -> str:
        """The host name of rank 0's pod."""

    def view(self, body: Json, gone: bool) -> WorkloadView: ...


KIND: Kind = Job()
