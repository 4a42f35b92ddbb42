"""The few facts about workloads and pods that the operator reads. The objects themselves are too big to keep."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.sidecar.config import STARTER

TEMPLATE_ANNOTATION = f"{names.GROUP}/template"
VERSION_ANNOTATION = f"{names.GROUP}/code-version"
TRAINER_ANNOTATION = f"{names.GROUP}/trainer"
CAPTURED_ANNOTATION = f"{names.GROUP}/captured"
SHORTEST_DEADLINE = 1
SAVING_SECONDS = 300
"""What a pod has for saving its files, beyond its trainer's grace period."""

_STARTER_PREFIX = f"{STARTER}: "


class Cause(NamedTuple):
    reason: str
    message: str


class Exit(NamedTuple):
    code: int
    at: float | None
    cause: Cause


class Container(NamedTuple):
    started_at: float | None = None
    waiting: Cause | None = None
    exit: Exit | None = None

    @property
    def running(self) -> bool:
        return self.started_at is not None and self.exit is None


@dataclass(slots=True)
class View:
    name: str
    uid: str
    version: int
    owner_uid: str | None
    created_at: float
    deletion_due: float | None
    """When a deleted object's grace period ends."""
    deleted_at: float | None
    gone: bool

    @property
    def deleted(self) -> bool:
        return self.gone or self.deletion_due is not None


@dataclass(slots=True)
class WorkloadView(View):
    """The object that owns an attempt's pods."""

    template_hash: str | None
    code_version: str | None
    suspended: bool
    was_suspended: bool
    finished: bool


@dataclass(slots=True)
class PodView(View):
    rank: int
    node: str | None
    phase: str
    trainer_name: str
    is_captured: bool
    """The sidecar reads the trainer's output, so the operator need not follow its log."""
    containers: dict[str, Container]
    init_containers: dict[str, Container]
    verdict: Cause | None
    """What the kubelet says of the pod as a whole."""
    disruption: Cause | None
    unscheduled: Cause | None
    node_silent_since: float | None
    told_to_end: bool
    reports: str | None
    acknowledged: str | None

    @classmethod
    def of(cls, pod: Json, gone: bool = False) -> Self:
        status, conditions = pod.get("status", {}), conditions_of(pod)
        annotations = pod["metadata"].get("annotations", {})
        rank = annotations.get(names.RANK_ANNOTATION, "")
        scheduling = conditions.get("PodScheduled", {})
        return cls(
            **common_facts(pod["metadata"], gone),
            rank=int(rank) if rank.isdecimal() else 0,
            node=pod["spec"].get("nodeName"),
            phase=status.get("phase", "Pending"),
            trainer_name=annotations.get(TRAINER_ANNOTATION, ""),
            is_captured=annotations.get(CAPTURED_ANNOTATION) == "true",
            containers=_containers(status.get("containerStatuses", ())),
            init_containers=_containers(status.get("initContainerStatuses", ())),
            verdict=_cause(status) if status.get("reason") else None,
            disruption=_cause(conditions["DisruptionTarget"]) if holds(conditions, "DisruptionTarget") else None,
            unscheduled=_cause(scheduling) if scheduling.get("status") == "False" else None,
            node_silent_since=_node_silent_since(conditions),
            told_to_end=pod["spec"].get("activeDeadlineSeconds") == SHORTEST_DEADLINE,
            reports=annotations.get(names.REPORTS_ANNOTATION),
            acknowledged=annotations.get(names.STORED_ANNOTATION),
        )

    @property
    def trainer(self) -> Container:
        return self.containers.get(self.trainer_name, Container())

    @property
    def sidecar(self) -> Container:
        return self.containers.get(names.SIDECAR_CONTAINER, Container())

    @property
    def ended(self) -> bool:
        return self.gone or self.phase in ("Succeeded", "Failed")


def common_facts(metadata: Json, gone: bool) -> dict[str, Json]:
    owners = metadata.get("ownerReferences", ())
    deletion_due = _timestamp(metadata.get("deletionTimestamp"))
    return {
        "name": metadata["name"],
        "uid": metadata["uid"],
        "version": int(metadata["resourceVersion"]),
        "owner_uid": next((owner["uid"] for owner in owners if owner.get("controller")), None),
        "created_at": _timestamp(metadata["creationTimestamp"]),
        "deletion_due": deletion_due,
        "deleted_at": deletion_due and deletion_due - metadata.get("deletionGracePeriodSeconds", 0),
        "gone": gone,
    }


def conditions_of(resource: Json) -> dict[str, Json]:
    return {condition["type"]: condition for condition in resource.get("status", {}).get("conditions", ())}


def holds(conditions: dict[str, Json], kind: str) -> bool:
    return bool(conditions.get(kind, {}).get("status") == "True")


def _node_silent_since(conditions: dict[str, Json]) -> float | None:
    """The node controller marks a silent node's pods as not ready, and leaves the kubelet's other facts alone."""
    ready = conditions.get("Ready", {})
    if ready.get("status") == "False" and not ready.get("reason") and holds(conditions, "ContainersReady"):
        return _timestamp(ready.get("lastTransitionTime"))
    return None


def _containers(statuses: Json) -> dict[str, Container]:
    return {status["name"]: _container(status.get("state", {})) for status in statuses}


def _container(state: Json) -> Container:
    if ended := state.get("terminated"):
        exit_ = Exit(ended["exitCode"], _timestamp(ended.get("finishedAt")), _cause(ended))
        if exit_.cause.message.startswith(_STARTER_PREFIX):
            # To the runtime the container has started, though its command has not.
            cause = Cause("StartError", exit_.cause.message.removeprefix(_STARTER_PREFIX).strip())
            return Container(exit=exit_._replace(cause=cause))
        return Container(_timestamp(ended.get("startedAt")), exit=exit_)
    if running := state.get("running"):
        return Container(_timestamp(running.get("startedAt")))
    return Container(waiting=_cause(state.get("waiting", {})))


def _cause(fields: Json) -> Cause:
    return Cause(fields.get("reason") or "", fields.get("message") or "")


def _timestamp(text: str | None) -> float | None:
    # A container that failed to start has the epoch as its start.
    return (datetime.fromisoformat(text).timestamp() or None) if text else None
