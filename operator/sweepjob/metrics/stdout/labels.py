"""Tells apart lines such as `Train: acc=0.99` and `Val: acc=0.8`, which give one name to different things."""

import re
from enum import IntEnum

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import Report

_LABEL = re.compile(
    r"(?<![\w/.=-])(?:(?P<TRAINING>train(?:ing)?)|(?P<TEST>test(?:ing)?)"
    r"|(?P<VALIDATION>val|valid|validation|dev|eval|evaluation))(?![\w/.=-])",
    re.IGNORECASE,
)
_REACH = 200


class Label(IntEnum):
    """Which data a value was measured on. A sweep would rather optimise a later one."""

    TRAINING = 1
    TEST = 2
    VALIDATION = 3


def label_before(text: str, position: int) -> Label | None:
    """What the nearest word such as `train` or `val` says."""
    found = [match.lastgroup for match in _LABEL.finditer(text, max(0, position - _REACH), position)]
    return Label[str(found[-1])] if found else None


class LabelledIntervals:
    """Lets through only the intervals with the best label so far, and those with none."""

    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._best: Label | None = None
        self._first: list[Report] = []

    def admit(self, reports: list[Report], label: Label | None) -> list[Report]:
        if label is None:
            return self.finish() + reports
        before, self._best = self._best, max(label, self._best or label)
        if before is None and label is Label.TRAINING:
            # Only the next interval shows whether the script reports on other data too.
            self._first = reports
            return []
        if before in (None, label):
            return self.finish() + reports
        self._first = []
        self._notes.add(
            "labels",
            f"{quote(self._name)} is printed for several sets of data. From the first {self._best.name.lower()} value "
            "on, only those counted. To choose yourself, print different names or set spec.metrics.patterns.",
        )
        return reports if label is self._best else []

    def finish(self) -> list[Report]:
        first, self._first = self._first, []
        return first
