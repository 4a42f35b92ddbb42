"""The metrics that a trial reports beside the primary one, in bounded memory."""

import math
from array import array
from collections.abc import Iterable, Iterator

from sweepjob.api.base import stored_size
from sweepjob.api.trial import MetricRecord

MAX_OTHER_METRICS = 32
_MAX_NAME_BYTES = 4096
_MAX_POINTS = 100


class _Series:
    __slots__ = ("count", "high", "last", "low", "stride", "values")

    def __init__(self, record: MetricRecord) -> None:
        self.count, self.stride = record.count, record.stride
        self.last, self.low, self.high = record.last, record.min, record.max
        self.values = array("d", (math.nan if value is None else value for value in record.values))

    def append(self, value: float) -> None:
        self.count += 1
        self.last = value if math.isfinite(value) else None
        if self.last is not None:
            self.low = value if self.low is None else min(self.low, value)
            self.high = value if self.high is None else max(self.high, value)
        if self.count % self.stride == 0:
            self.values.append(value)
            self.thin_to(_MAX_POINTS)

    def thin_to(self, points: int) -> None:
        while len(self.values) > points:
            self.values, self.stride = self.values[1::2], self.stride * 2


class OtherMetrics:
    """Each metric's exact count, last, lowest and highest value, and an evenly thinned history."""

    def __init__(self, records: Iterable[MetricRecord] = ()) -> None:
        self._series = {record.name: _Series(record) for record in records}

    def __iter__(self) -> Iterator[str]:
        return iter(self._series)

    def append(self, name: str, value: float) -> bool:
        """False if the metric is new and there is no room for it."""
        if name not in self._series:
            if len(self._series) >= MAX_OTHER_METRICS or stored_size([*self._series, name]) > _MAX_NAME_BYTES:
                return False
            self._series[name] = _Series(MetricRecord(name=name, count=0))
        self._series[name].append(value)
        return True

    def to_records(self, total_points: int) -> list[MetricRecord]:
        for series in self._series.values():
            series.thin_to(total_points // len(self._series))
        return [
            MetricRecord(
                name=name,
                count=series.count,
                last=series.last,
                min=series.low,
                max=series.high,
                stride=series.stride,
                values=[float(f"{value:.6g}") if math.isfinite(value) else None for value in series.values],
            )
            for name, series in self._series.items()
        ]
