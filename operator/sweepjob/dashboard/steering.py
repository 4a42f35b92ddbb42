"""What the live page may do to a sweep. All of it is done with the user's own rights."""

from pathlib import Path
from typing import Literal

from sweepjob.api.base import SpecModel, seconds
from sweepjob.api.spec import Limits
from sweepjob.api.sweep import SweepJob
from sweepjob.client import SweepHandle
from sweepjob.errors import SweepError
from sweepjob.local import locks
from sweepjob.local.store import Store
lazy from sweepjob.client.cluster import ClusterSweep


class Order(SpecModel):
    action: Literal["suspend", "resume", "cancel", "stop", "retry", "raise"]
    uid: str
    """That of the sweep which the page shows. Another may have taken its name."""
    trial: str = ""
    limits: Limits = Limits()
    """Those to raise."""


def carry_out(order: Order, handle: SweepHandle) -> None:
    job = handle.sweep()
    if job.metadata.uid != order.uid:
        raise SweepError(f"another sweep has taken the name {handle.name!r}: look at it first")
    match order.action:
        case "suspend":
            handle.suspend()
        case "resume":
            handle.resume()
        case "cancel":
            handle.cancel()
        case "stop":
            handle.stop(order.trial)
        case "retry":
            handle.retry(order.trial)
        case "raise":
            _require_higher(job.spec.limits, order.limits)
            _set_limits(handle, order.limits)


def _require_higher(before: Limits, wanted: Limits) -> None:
    """A lower limit could end the sweep or its trials on the spot, and so could a new one."""
    current = before.to_dict()
    for name, value in wanted.to_dict().items():
        if not isinstance(current.get(name), int | str):
            raise SweepError(f"the sweep has no limit {name} to raise: edit its manifest")
        if _amount(value) < _amount(current[name]):
            raise SweepError(f"{name} is {current[name]}, and can only be raised here: to lower it, edit the manifest")


def _amount(limit: int | str) -> float:
    return seconds(limit) if isinstance(limit, str) else limit


def _set_limits(handle: SweepHandle, wanted: Limits) -> None:
    if isinstance(handle, ClusterSweep):
        path = handle.connection.path("sweepjobs", handle.name)
        handle.connection.request("PATCH", path, {"spec": {"limits": wanted.to_dict()}})
        return

    def raised(job: SweepJob) -> SweepJob:
        limits = Limits.model_validate(job.spec.limits.to_dict() | wanted.to_dict())
        return job.model_copy(update={"spec": job.spec.model_copy(update={"limits": limits})})

    store = Store(Path(handle.location), handle.name)
    if not locks.is_running(store):
        raise SweepError("no process is running this sweep: raise the limit in its manifest, and use `sweepjob run`")
    store.edit(raised)
