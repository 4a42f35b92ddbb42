"""Tells apart lines such as `Train: acc=0.99` and `Val: acc=0.8`, which give one name to different things."""

import re

from sweepjob.metrics.filter import Filter
from sweepjob.metrics.notes import quote
from sweepjob.metrics.sources.stdout.reading import Label, Position, Reading

_LABEL = re.compile(
    r"(?=[tvde])(?:(?<![\w/.=-])|(?<=split=)|(?<=phase=)|(?<=stage=)|(?<=mode=)|(?<=set=))"
    r"(?:(?P<TRAINING>train(?:ing)?)|(?P<TEST>test(?:ing)?)"
    r"|(?P<VALIDATION>val|valid|validation|validating|dev|eval|evaluation))(?![\w/.=-])",
    re.IGNORECASE,
)
_REACH = 200
# A run may have only one epoch, so the wait for its end is bounded.
_MAX_WAITING = {Label.TRAINING: 1000, Label.UNLABELLED: 100}
_MAX_STEPS_WAITING = 100


def label_before(text: str, position: int) -> Label:
    """What the nearest word such as `train` or `val` says."""
    found = [match.lastgroup for match in _LABEL.finditer(text, max(0, position - _REACH), position)]
    return Label[str(found[-1])] if found else Label.UNLABELLED


class LabelledIntervals(Filter[Reading]):
    """Lets through only the intervals with the best label so far.

    Those that may be of training data wait at first, as only the next ones show whether the script validates too.
    """

    _best: Label | None = None
    _start = Position()
    _has_passed_any = False

    def _judge(self, reading: Reading) -> list[Reading]:
        label = reading.label
        if label is None:
            return [*self.release(), reading]
        if self._best is None:
            self._best, self._start = label, reading.position
        if label is self._best:
            return self._hold(reading) if self._waits(reading) else self._pass(reading)
        if label is Label.TEST and self._best is Label.UNLABELLED and self._has_passed_any:
            self._note("Only the values without a word such as `test` before them counted")
            return []
        self._best = max(label, self._best)
        self._note(f"From the first {self._best.name.lower()} value on, only those counted")
        return self.release(with_intervals=False) + self._pass(reading) if label is self._best else []

    def _waits(self, reading: Reading) -> bool:
        waiting, (epoch, step) = self._intervals_waiting, reading.position
        if self._has_passed_any or self._best not in _MAX_WAITING:
            return False
        if epoch is not None:
            return epoch == self._start.epoch and waiting < _MAX_WAITING[self._best]
        return self._best is Label.TRAINING and waiting < (1 if step is None else _MAX_STEPS_WAITING)

    def _pass(self, reading: Reading) -> list[Reading]:
        self._has_passed_any = True
        return [*self.release(), reading]

    def _note(self, outcome: str) -> None:
        self._notes.add(
            "labels",
            f"{quote(self._name)} is printed for several sets of data. {outcome}. "
            "To choose yourself, print different names or set spec.metrics.patterns.",
        )
