"""The metric values in MLflow's requests."""

from collections import OrderedDict
from typing import Any, NamedTuple

LOG_METRIC = "runs/log-metric"
LOG_BATCH = "runs/log-batch"

_REMEMBERED = 4000
"""A few batches, which hold 1,000 metrics at most."""


class Point(NamedTuple):
    key: str
    value: float
    timestamp: int
    step: int
    of_model: bool


def make_point(key: Any, value: Any, timestamp: Any, step: Any, of_model: Any) -> Point:
    timestamp, step = int(timestamp), int(step)
    if abs(timestamp) > 2**63 or abs(step) > 2**63:
        raise ValueError("a timestamp or step has at most 64 bits")
    return Point(str(key), float(value), timestamp, step, bool(of_model))


def read_points(route: str, fields: dict[str, Any]) -> list[Point]:
    """Protocol buffers' JSON may quote any number, and always quotes NaN."""
    metrics = [fields] if route == LOG_METRIC else fields.get("metrics", []) if route == LOG_BATCH else []
    return [
        make_point(
            metric["key"],
            metric.get("value", 0),
            metric.get("timestamp", 0),
            metric.get("step", 0),
            metric.get("model_id"),
        )
        for metric in metrics
    ]


class Repeats:
    """The client sends a request again after an error, and sends old values again for each model that it logs."""

    def __init__(self) -> None:
        self._recent: OrderedDict[int, int] = OrderedDict()
        self._forgotten_until = -1

    def remove(self, run_id: str, points: list[Point], *, may_be_retry: bool = True) -> list[Point]:
        new = []
        for point in points:
            identity = hash((run_id, point.key, repr(point.value), point.timestamp, point.step))
            was_seen = identity in self._recent or (point.of_model and point.timestamp <= self._forgotten_until)
            if not (was_seen and (may_be_retry or point.of_model)):
                self._recent[identity] = point.timestamp
                new.append(point)
        while len(self._recent) > _REMEMBERED:
            self._forgotten_until = max(self._forgotten_until, self._recent.popitem(last=False)[1])
        return new
