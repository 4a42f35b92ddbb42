"""The metrics that a trial reports beside the primary one, in bounded memory."""

import math
from array import array
from collections.abc import Collection, Iterable, Iterator

from sweepjob.api.base import stored_size
from sweepjob.api.trial import MetricRecord

MAX_OTHER_METRICS = 32
_MAX_NAME_BYTES = 4096
_MAX_POINTS = 100


class _Series:
    __slots__ = ("at_score", "count", "last", "max", "min", "step", "stride", "values", "with_score")

    def __init__(self, record: MetricRecord) -> None:
        self.count, self.stride = record.count, record.stride
        self.last, self.min, self.max = record.last, record.min, record.max
        self.step, self.with_score, self.at_score = record.step, record.with_score, record.at_score
        self.values = array("d", (math.nan if value is None else value for value in record.values))

    def append(self, value: float, step: float | None) -> None:
        self.count += 1
        self.step = step
        self.last = value if math.isfinite(value) else None
        if self.last is not None:
            self.min = value if self.min is None else min(self.min, value)
            self.max = value if self.max is None else max(self.max, value)
        if self.count % self.stride == 0:
            self.values.append(value)
            self.thin_to(_MAX_POINTS)

    def thin_to(self, points: int) -> None:
        while len(self.values) > points:
            self.values, self.stride = self.values[1::2], self.stride * 2

    def to_record(self, name: str) -> MetricRecord:
        fields = {field: getattr(self, field) for field in self.__slots__}
        fields["values"] = [float(f"{value:.6g}") if math.isfinite(value) else None for value in self.values]
        return MetricRecord(name=name, **fields)


class OtherMetrics:
    """Each metric's exact count, last, lowest and highest value, and an evenly thinned history."""

    def __init__(self, records: Iterable[MetricRecord] = ()) -> None:
        self._series = {record.name: _Series(record) for record in records}

    def __iter__(self) -> Iterator[str]:
        return iter(self._series)

    @property
    def counts(self) -> dict[str, int]:
        return {name: series.count for name, series in self._series.items()}

    def append(self, name: str, value: float, step: float | None = None) -> bool:
        """False if the metric is new and there is no room for it."""
        if name not in self._series:
            if len(self._series) >= MAX_OTHER_METRICS or stored_size([*self._series, name]) > _MAX_NAME_BYTES:
                return False
            self._series[name] = _Series(MetricRecord(name=name, count=0))
        self._series[name].append(value, step)
        return True

    def last_step(self, name: str) -> float | None:
        return self._series[name].step if name in self._series else None

    def pop(self, name: str) -> float | None:
        """Forgets a metric, and gives its last value."""
        return self._series.pop(name).last

    def pair_with_score(self, interval: int, step: float | None, beside: Collection[str] | None) -> None:
        """For each report from the one that gives the score, whose other metrics are `beside`, to the next interval.

        Many scripts report each metric by itself. One then goes with the score if it has the same step, or has
        come exactly as often as the primary metric. Step 0 is also what a script that gives none gets.
        """
        for name, series in self._series.items():
            if beside is not None or not series.with_score:
                has_steps = step and series.step
                is_beside = name in (beside or ()) or (series.step == step if has_steps else series.count == interval)
                series.with_score, series.at_score = (True, series.last) if is_beside else (None, None)

    def to_records(self, total_points: int) -> list[MetricRecord]:
        for series in self._series.values():
            series.thin_to(total_points // len(self._series))
        return [series.to_record(name) for name, series in self._series.items()]
