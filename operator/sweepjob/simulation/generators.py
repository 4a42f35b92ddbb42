"""The executor whose trainers are generators, and whose clock is its own."""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain, groupby
from typing import SupportsFloat

from sweepjob.api.base import Parameters
from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Channel, Executor
from sweepjob.metrics.report import Report
from sweepjob.stopping.track import STEP

# Sums of fractions are rounded, so that what should happen at one moment does.
_DIGITS = 9
type Value = SupportsFloat | Mapping[str, SupportsFloat]
type Train = Callable[[Parameters], Iterable[Value]]


@dataclass(slots=True)
class _Trainer:
    attempt: Attempt
    channel: Channel
    reports: Iterator[Report]
    busy_until: float
    pulled: Report | None = None


class Generators(Executor):
    def __init__(self, train: Train, metric: str, start_seconds: float, seconds: Callable[[Parameters], float]) -> None:
        self._train, self._metric = train, metric
        self._start_seconds, self._seconds = start_seconds, seconds
        self._running: dict[Attempt, _Trainer] = {}
        self._paused: dict[int, Iterator[Report]] = {}
        self.now = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def start(self, attempt: Attempt, channel: Channel) -> None:
        reports = self._paused.pop(attempt.index, None) or _reports_of(
            self._train, deepcopy(attempt.parameters), self._metric, attempt.checkpoint
        )
        self._running[attempt] = _Trainer(attempt, channel, reports, round(self.now + self._start_seconds, _DIGITS))
        channel.tell(events.Started())

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        if trainer := self._running.pop(attempt, None):
            if is_pause:
                pulled = [trainer.pulled] if trainer.pulled else []
                self._paused[attempt.index] = chain(pulled, trainer.reports)
            trainer.channel.tell(events.Gone())

    def pull(self) -> bool:
        """Has every idle trainer begin its next value. Stops short, with False, once some turn out to be over."""
        idle = [each for each in self._running.values() if each.pulled is None and each.busy_until <= self.now]
        # The longest go first: their end may stop others, whose next values should then not be pulled.
        idle.sort(key=_length, reverse=True)
        return all(False not in [self._pull(each) for each in group] for _, group in groupby(idle, key=_length))

    def pass_time(self, until: float | None) -> None:
        """Goes on to the next moment at which something happens, and tells the reports that are due then."""
        self.now = min(until or math.inf, *(trainer.busy_until for trainer in self._running.values()))
        for trainer in self._running.values():
            if trainer.pulled and trainer.busy_until <= self.now:
                trainer.channel.tell(events.Reported([trainer.pulled]))
                trainer.pulled = None

    def _pull(self, trainer: _Trainer) -> bool:
        seconds = self._seconds(deepcopy(parameters := trainer.attempt.parameters))
        if not 0 < seconds < math.inf:
            raise ValueError(f"seconds({parameters}) gave {seconds}, and must give a number above 0")
        try:
            trainer.pulled, trainer.busy_until = next(trainer.reports), round(self.now + seconds, _DIGITS)
            return True
        except StopIteration:
            trainer.channel.tell(events.Completed())
        except Exception:
            trainer.channel.tell(events.Noted(log_tail=traceback.format_exc()))
            trainer.channel.tell(events.Failed(exit_code=1))
        self.halt(trainer.attempt, is_pause=False)
        return False


def _length(trainer: _Trainer) -> int:
    return trainer.attempt.checkpoint + trainer.channel.reports_taken


def _reports_of(train: Train, parameters: Parameters, primary_metric: str, skipped: int) -> Iterator[Report]:
    """Leaves out the first `skipped` values of the primary metric and all before them, as a checkpoint would."""
    for value in train(parameters):
        report = _report(value, primary_metric)
        if skipped:
            skipped -= primary_metric in report.values
        else:
            yield report


def _report(value: Value, primary_metric: str) -> Report:
    if not isinstance(value, Mapping):
        return Report({primary_metric: float(value)})
    values = {name: float(number) for name, number in value.items()}
    step = values.get(STEP) if primary_metric == STEP else values.pop(STEP, None)
    return Report(values, step if step is not None and math.isfinite(step) else None)
