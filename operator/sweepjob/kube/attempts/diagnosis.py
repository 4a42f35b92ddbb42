"""Reads from an attempt's pods how it ended, or why it cannot start."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from sweepjob.api.reasons import TrialReason
from sweepjob.kube.cluster.views import Cause, Exit, PodView
from sweepjob.kube.kinds import KIND

NODE_SILENCE_LIMIT = 300
"""As long as Kubernetes waits by default. It also holds for running pods that tolerate every taint."""

_NORMAL_WAITS = frozenset({"", "ContainerCreating", "PodInitializing"})
_LOST_BY_THE_NODE = frozenset({"ContainerStatusUnknown", "Unknown"})
_REFUSALS = (
    ("exceeded quota", TrialReason.QUOTA_EXCEEDED),
    ("failed quota", "QuotaNeedsResources"),
    ("violates PodSecurity", "PodSecurity"),
    ("error looking up service account", "ServiceAccountMissing"),
)


class Fate(Enum):
    COMPLETED = auto()
    FAILED = auto()
    INTERRUPTED = auto()


class Outcome(NamedTuple):
    fate: Fate
    cause: Cause = Cause("", "")
    exit_code: int | None = None
    at: float | None = None
    culprit: tuple[str, str] | None = None
    """The pod and container whose log tells more."""


def imposed_outcome(pods: Sequence[PodView]) -> Outcome | None:
    """What the cluster did to a pod. It overrules exit codes, since a trainer may trap SIGTERM and exit 0.

    The kubelet says so only once the whole pod has ended, which can be after the trainer's exit shows.
    """
    has_crash = any(pod.trainer.exit and pod.trainer.exit.code for pod in pods)
    for pod in pods:
        if has_crash and pod.node_silent_since is not None and pod.trainer.exit is None:
            return _node_lost(pod)
        if pod.disruption and (pod.ended or pod.deleted) and not _exited_undisturbed(pod, if_never_deleted=False):
            # The kubelet gives one reason for a node's shutdown and for its running short of memory or disk.
            is_pressure = pod.verdict is not None and pod.verdict.reason == TrialReason.EVICTED
            reason = TrialReason.EVICTED if is_pressure else pod.disruption.reason or "Disrupted"
            return interruption(reason, pod.disruption.message, pod)
        if pod.phase != "Failed" or pod.verdict is None or pod.told_to_end:
            continue
        is_own_fault = pod.verdict.reason in ("Evicted", "DeadlineExceeded") and "rejected" not in pod.verdict.message
        if is_own_fault:
            return Outcome(Fate.FAILED, pod.verdict, pod.trainer.exit.code if pod.trainer.exit else None)
        return interruption(*pod.verdict, pod)
    return None


def observed_outcome(pods: Sequence[PodView], nodes: int, owner_deleted: bool, now: float) -> Outcome | None:
    """The first sign that the attempt is over. One pod's failure comes first: the workload then deletes the others."""
    for pod in pods:
        if failure := _failure(pod):
            return failure
    exits = [pod.trainer.exit for pod in pods if pod.trainer.exit and _exited_undisturbed(pod)]
    if len(exits) == nodes:
        return Outcome(Fate.COMPLETED, exit_code=0, at=max(exit_.at or now for exit_ in exits))
    if owner_deleted:
        return interruption(f"{KIND.name}Deleted", f"The trial's {KIND.name} was deleted.")
    for pod in (pod for pod in pods if not _exited_undisturbed(pod)):
        if pod.deleted or pod.ended:
            return interruption("PodDeleted", f"The pod {pod.name} was deleted.", pod)
        if pod.node_silent_since is not None and now > pod.node_silent_since + NODE_SILENCE_LIMIT:
            return _node_lost(pod)
    return None


def obstacle(pods: Sequence[PodView]) -> Cause | None:
    """Why a pod's trainer has not started, if its status tells."""
    for pod in pods:
        if pod.unscheduled:
            is_gated = pod.unscheduled.reason == "SchedulingGated"
            return Cause(TrialReason.QUEUED if is_gated else TrialReason.UNSCHEDULABLE, pod.unscheduled.message)
        for name, container in (pod.init_containers | pod.containers).items():
            if container.waiting and container.waiting.reason not in _NORMAL_WAITS:
                return Cause(
                    container.waiting.reason, f"The container {name} cannot start: {container.waiting.message}"
                )
    return None


def name_refusal(message: str, otherwise: str) -> Cause:
    """Gives a reason to an admission error, which has only a message."""
    return Cause(next((reason for sign, reason in _REFUSALS if sign in message), otherwise), message)


def interruption(reason: str, message: str, pod: PodView | None = None) -> Outcome:
    cause = Cause(reason, f"{message.rstrip('.') or reason}.")
    last_sign_of_life = None if pod is None else pod.trainer.exit.at if pod.trainer.exit else pod.node_silent_since
    return Outcome(Fate.INTERRUPTED, cause, at=last_sign_of_life)


def out_of_memory(exit_code: int) -> Cause:
    message = f"The trainer ran out of memory (exit code {exit_code}): raise its memory limit."
    return Cause(TrialReason.OUT_OF_MEMORY, message)


def _node_lost(pod: PodView) -> Outcome:
    return interruption("NodeLost", f"The node of the pod {pod.name} has stopped answering.", pod)


def _exited_undisturbed(pod: PodView, if_never_deleted: bool = True) -> bool:
    """The trainer ended before anyone asked for the pod's deletion. Times are whole seconds, so ties do not count."""
    exit_ = pod.trainer.exit
    if exit_ is None:
        return False
    if pod.deleted_at is None:
        return if_never_deleted
    return exit_.at is not None and exit_.at < pod.deleted_at


def _failure(pod: PodView) -> Outcome | None:
    if pod.trainer.exit and pod.trainer.exit.code and _exited_undisturbed(pod):
        return _from_exit(pod, pod.trainer_name, pod.trainer.exit)
    if pod.phase == "Failed" and not pod.deleted and pod.trainer.started_at is None:
        for name, container in pod.init_containers.items():
            if container.exit and container.exit.code:
                return _from_exit(pod, name, container.exit)
    return None


def _from_exit(pod: PodView, container: str, exit_: Exit) -> Outcome:
    reason, message = exit_.cause
    if reason in _LOST_BY_THE_NODE:
        return interruption("NodeLost", f"The node lost track of the pod {pod.name}.")
    if container != pod.trainer_name:
        cause = Cause("InitContainerFailed", f"The init container {container} exited with code {exit_.code}.")
    elif reason == TrialReason.OUT_OF_MEMORY:
        cause = out_of_memory(exit_.code)
    elif reason == "StartError":
        cause = Cause(reason, f"The trainer's command could not be started: {message}")
    else:
        cause = Cause(TrialReason.ERROR, "")
    return Outcome(Fate.FAILED, cause, exit_.code, exit_.at, (pod.name, container))
