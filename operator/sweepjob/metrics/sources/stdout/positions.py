"""Finds how far training had got when a value was printed."""

import re

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout.pairs import REST_OF_FILE_NAME
from sweepjob.metrics.sources.stdout.reading import Position, Reading
from sweepjob.metrics.values import make_reports

_BEFORE_NUMBER = r"""(?:\(\w{1,10}\))?['"]?[ \t]{0,40}[:=#]?[ \t]{0,40}[\[('"]? {0,8}"""
_AFTER_NUMBER = rf"(?![\w%]|\.\d|{REST_OF_FILE_NAME})"
_EPOCH = re.compile(
    rf"(?<![\w/.-])(?:current_)?epoch{_BEFORE_NUMBER}(-?\d{{1,9}}(?:\.\d{{1,20}})?(?:e-\d\d?)?){_AFTER_NUMBER}",
    re.IGNORECASE,
)
_STEP = re.compile(
    rf"(?<![\w/.-])(?:step|global_steps?|num_updates|iter|iteration){_BEFORE_NUMBER}"
    rf"(-?(?>\d{{1,3}}(?:,\d{{3}}){{1,4}}|\d{{1,15}}))(?:\.0)?{_AFTER_NUMBER}",
    re.IGNORECASE,
)
_BOOSTING_ROUND = re.compile(r"(?:\[(\d{1,9})\]|(\d{1,9}):)\t")
# As in `time per epoch: 12`, or `best 0.93 at epoch 7`.
_NOT_THE_PRESENT = re.compile(
    r"\b(?:per|max|num|total|last|warmup|from|each|every|this|next|since) $|\bbest\b[^|]{0,40}$", re.IGNORECASE
)
_REACH = 2000


def position_in(text: str) -> Position:
    if boosting := _BOOSTING_ROUND.match(text):
        return Position(step=float(boosting[1] or boosting[2]))
    lowered = text[:_REACH].lower()
    has_step = "step" in lowered or "iter" in lowered or "updates" in lowered
    return Position(_find(_EPOCH, text) if "epoch" in lowered else None, _find(_STEP, text) if has_step else None)


def _find(counter: re.Pattern[str], text: str) -> float | None:
    for match in counter.finditer(text, 0, _REACH):
        is_field = text[match.start() - 1 : match.start()] in ("'", '"') or "=" in match[0]
        if is_field or not _NOT_THE_PRESENT.search(text, max(0, match.start() - 50), match.start()):
            return float(match[1].replace(",", ""))
    return None


class Headings:
    """Gives a line that tells no epoch that of the lines above it, such as `Epoch 3/10`."""

    def __init__(self) -> None:
        self._epoch: float | None = None
        self._is_counter = False
        """And not a setting, as in `epoch: 100`."""
        self._is_heading = False
        """The epoch did not first come with an interval, after which the lines below might be of the next."""

    def locate(self, position: Position, text: str, *, is_interval: bool) -> Position:
        epoch = position.epoch
        if epoch is None:
            is_known = self._is_counter and (is_interval or self._is_heading)
            return position._replace(epoch=self._epoch) if is_known else position
        if epoch != self._epoch:
            self._is_counter = self._epoch is not None or epoch <= 1 or f"{epoch:g}/" in text
            self._epoch, self._is_heading = epoch, not is_interval
        return position


class Timeline:
    """Turns readings into reports whose steps go back only where training starts again.

    A log that counts only epochs has those for steps, which join the metrics of one evaluation.
    """

    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._last: tuple[float, float] | None = None
        """The last epoch and step that came together."""
        self._earlier_steps = 0.0
        self._counts_steps: bool | None = None

    def place(self, reading: Reading) -> list[Report]:
        values, (epoch, step) = reading.values, reading.position
        if self._name in values:
            self._counts_steps = self._counts_steps or step is not None
            if epoch is not None:
                values = values | {"epoch": values.get("epoch", epoch)}
                if step is not None:
                    self._follow(epoch, step)
        if step is not None and (epoch is None or self._counts_steps is not False):
            step += self._earlier_steps
        else:
            step = None if self._counts_steps else epoch
        return make_reports(values, step, self._notes)

    def _follow(self, epoch: float, step: float) -> None:
        """Many scripts count steps from the start of each epoch."""
        if self._last:
            last_epoch, last_step = self._last
            if epoch < last_epoch:
                self._earlier_steps = 0
            elif epoch > last_epoch and step <= last_step:
                self._earlier_steps += last_step + (step == 0)
        self._last = epoch, step
