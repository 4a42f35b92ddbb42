"""Runs an attempt as a Job."""

from sweepjob.api.base import Json
from sweepjob.kube.cluster.server import Resource
from sweepjob.kube.cluster.views import (
    TEMPLATE_ANNOTATION,
    VERSION_ANNOTATION,
    WorkloadView,
    common_facts,
    conditions_of,
    holds,
)


class Job:
    name = "Job"
    resource = Resource("batch/v1", "jobs")

    def spec(self, template: Json, nodes: int) -> Json:
        together = {"completionMode": "Indexed", "completions": nodes, "parallelism": nodes}
        return {"backoffLimit": 0, "template": template} | (together if nodes > 1 else {})

    def leader(self, name: str) -> str:
        return f"{name}-0"

    def view(self, body: Json, gone: bool) -> WorkloadView:
        conditions, suspended = conditions_of(body), bool(body["spec"].get("suspend"))
        return WorkloadView(
            **common_facts(body["metadata"], gone),
            template_hash=body["metadata"].get("annotations", {}).get(TEMPLATE_ANNOTATION),
            code_version=body["metadata"].get("annotations", {}).get(VERSION_ANNOTATION),
            suspended=suspended,
            was_suspended=suspended or "Suspended" in conditions,
            finished=any(holds(conditions, kind) for kind in ("Complete", "Failed", "FailureTarget")),
        )
