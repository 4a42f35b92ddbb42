"""Finds the one pod template in a Katib trial's Job, PyTorchJob, TrainJob or the like."""

from dataclasses import dataclass, field

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members, duration, torch_variables
from sweepjob.convert.source import Section, Source
from sweepjob.manifest.yaml_reader import read_documents

_REPLICA_SPECS = {
    "PyTorchJob": "pytorchReplicaSpecs",
    "TFJob": "tfReplicaSpecs",
    "XGBoostJob": "xgbReplicaSpecs",
    "PaddleJob": "paddleReplicaSpecs",
    "JAXJob": "jaxReplicaSpecs",
}


@dataclass
class Workload:
    template: Members
    nodes: int = 1
    retries: int = 0
    timeout: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    """What the workload's own operator gave the trainer."""


def find_resource(template: Section, source: Source) -> Section:
    """The trial's resource: inline, or in a ConfigMap in the same file."""
    if "configMap" not in template:
        return template.section("trialSpec", required=True)
    reference = template.section("configMap")
    reference.skip("configMapNamespace")
    name, key = reference.text("configMapName"), reference.text("templatePath")
    for document in source.documents:
        match document:
            case {"kind": "ConfigMap", "metadata": {"name": found}, "data": dict(data)} if (
                found == name and key in data
            ):
                resource, *_ = (*read_documents(str(data[key]).encode(), f"{name}: {key}").data, None)
                return template.child("trialSpec", resource)
    raise template.refusal(
        "configMap", f"the trial's template is in the ConfigMap {name}: add that to this file, after `---`"
    )


def read_workload(resource: Section) -> Workload:
    kind = resource.text("kind")
    if kind == "Job":
        return _job(resource.section("spec", required=True))
    if kind == "TrainJob":
        return _train_job(resource.section("spec", required=True))
    if kind not in _REPLICA_SPECS:
        raise resource.refusal("kind", f"{kind} cannot be carried over: a trial is a Job made from one pod template")
    return _replicated(resource, kind)


def _job(spec: Section) -> Workload:
    for key in ("parallelism", "completions"):
        if spec.integer(key, 1) != 1:
            raise spec.refusal(key, "a trial is one pod, or with trial.nodes several that train together")
    return _with_run_policy(Workload(_template(spec)), spec)


def _template(parent: Section) -> Members:
    section = parent.section("template", required=True)
    section.section("spec", required=True).whole()
    template = section.whole()
    if template["spec"].pop("restartPolicy", None) == "OnFailure" or parent.text("restartPolicy", "Never") != "Never":
        parent.note("", "restartPolicy is dropped: set trial.retries to run a failed trial again")
    return template


def _with_run_policy(workload: Workload, policy: Section) -> Workload:
    workload.retries = policy.integer("backoffLimit", 0)
    workload.timeout = duration(policy.optional_integer("activeDeadlineSeconds"))
    if workload.timeout:
        policy.note(
            "activeDeadlineSeconds", "becomes trialTimeout: it counts running time, and keeps the trial's score"
        )
    policy.drop("ttlSecondsAfterFinished", "a trial's Job is deleted for you")
    return workload


def _replicated(resource: Section, kind: str) -> Workload:
    spec = resource.section("spec", required=True)
    roles = spec.section(_REPLICA_SPECS[kind], required=True)
    replicas = [roles.section(role, required=True) for role in roles]
    nodes = sum(replica.integer("replicas", 1) for replica in replicas)
    if nodes > 1 and kind != "PyTorchJob":
        raise resource.refusal(
            "kind", f"{kind} with several pods cannot be carried over: multi-node trials are set up for PyTorch"
        )
    templates = [_template(replica) for replica in replicas]
    if not templates or any(template != templates[0] for template in templates):
        raise roles.refusal("", "the roles' templates differ, and all pods of a trial share one")
    resource.note(
        "kind", f"{kind} becomes a plain Job" + (f" of {nodes} pods, of which the first reports" if nodes > 1 else "")
    )
    workload = Workload(templates[0], nodes)
    if kind == "PyTorchJob":
        workload.env = torch_variables(nodes) | _processes(spec, "nprocPerNode")
    return _with_run_policy(workload, spec.section("runPolicy"))


def _train_job(spec: Section) -> Workload:
    runtime, trainer = spec.section("runtimeRef", required=True), spec.section("trainer")
    runtime.skip("apiGroup", "kind")
    name = runtime.text("name")
    if not name.startswith("torch-") or "command" not in trainer or "initializer" in spec:
        raise runtime.refusal("name", f"what a trial runs is defined by the runtime {name}, which is not in this file")
    runtime.note("name", f"{name} is taken to be a plain PyTorch runtime: add what else it sets to the template")
    container: dict[str, Json] = {"name": "node"} | {
        key: trainer.get(key) for key in ("image", "command", "args", "env")
    }
    container["resources"] = trainer.get("resourcesPerNode")
    template = {"spec": {"containers": [container]}}
    return Workload(template, trainer.integer("numNodes", 1), env=_processes(trainer, "numProcPerNode"))


def _processes(section: Section, key: str) -> dict[str, str]:
    return {"PET_NPROC_PER_NODE": count} if (count := section.text(key, "")) else {}
