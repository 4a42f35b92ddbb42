"""Carries out the engine's decisions on generators, in virtual time."""

import math
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import chain, groupby

from sweepjob.api.base import Json, Parameters
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.engine import attempts
from sweepjob.engine.instant import end_attempt, settle
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.engine.trial import Trial
from sweepjob.engine.warm_start import choose_parents
from sweepjob.manifest.checks import check_search
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.report import Report
from sweepjob.simulation.trainers import Train, reports_of

# Sums of fractions are rounded, so that what should happen at one moment does.
_DIGITS = 9


def simulate(
    manifest: Mapping[str, Json] | SweepJob,
    train: Train,
    parents: Sequence[SweepResult] = (),
    *,
    start_seconds: float = 0,
    seconds: Callable[[Parameters], float] = lambda _: 1,
) -> SweepResult:
    """Runs a manifest, which needs no `trial.template`, without running anything but `train`.

    `train(parameters)` yields the primary metric, or a dict of metrics with or without `step`. Each value takes
    `seconds(parameters)` of virtual time, and is pulled only when the trial gets there. An exception fails the
    attempt. `parents` are earlier results for `warmStart` to name.
    Each start of a trial, a resumed one too, holds its slot for `start_seconds` before it trains.
    """
    if not isinstance(manifest, SweepJob):
        manifest = parse_sweep(manifest)
    check_search(manifest.spec)
    results = {parent.sweep.metadata.name: parent for parent in parents}
    chosen = choose_parents(manifest, (parent.sweep for parent in parents))
    sweep = Sweep(with_seed(manifest), parents=[results[parent.metadata.name] for parent in chosen])
    return _Simulation(sweep, train, start_seconds, seconds).run()


class _Simulation:
    def __init__(
        self, sweep: Sweep, train: Train, start_seconds: float, seconds: Callable[[Parameters], float]
    ) -> None:
        self._sweep, self._train = sweep, train
        self._start_seconds, self._seconds = start_seconds, seconds
        self._trainers: dict[Trial, Iterator[Report]] = {}
        self._training: dict[Trial, tuple[float, Report]] = {}
        """Reports that have been pulled, and when each is due."""
        self._now = 0.0

    def run(self) -> SweepResult:
        sweep = self._sweep
        self._settle()
        summarize(sweep, self._plan.ending, self._now)
        while True:
            self._pull_all()
            if not sweep.slots:
                break
            self._now = min(self._moments())
            for trial in [trial for trial, (due, _) in self._training.items() if due <= self._now]:
                attempts.reported(sweep, trial, [self._training.pop(trial)[1]], self._now)
            self._settle()
        self._trainers.clear()
        summarize(sweep, self._plan.ending, self._now)
        return sweep.result()

    def _settle(self) -> None:
        self._plan = settle(self._sweep, self._now, on_halt=self._halt)

    def _moments(self) -> Iterator[float]:
        for trial in self._sweep.slots.values():
            yield self._training[trial][0] if trial in self._training else self._ready_at(trial)
        yield self._plan.wake_at or math.inf

    def _ready_at(self, trial: Trial) -> float:
        return math.inf if trial.running_since is None else round(trial.running_since + self._start_seconds, _DIGITS)

    def _pull_all(self) -> None:
        """Every trial that is ready begins its next value. One that turns out to be over makes room at once."""
        slots = self._sweep.slots.values()
        while idle := [trial for trial in slots if trial not in self._training and self._ready_at(trial) <= self._now]:
            # The longest go first: their end may stop others, whose next values should then not be pulled.
            idle.sort(key=lambda trial: -trial.intervals)
            for _, group in groupby(idle, key=lambda trial: trial.intervals):
                if False in [self._pull(trial) for trial in group]:
                    self._settle()
                    break

    def _pull(self, trial: Trial) -> bool:
        """False if the attempt has ended."""
        due = self._due(trial)
        try:
            if trial not in self._trainers:
                self._trainers[trial] = self._start_trainer(trial)
            self._training[trial] = due, next(self._trainers[trial])
            return True
        except StopIteration:
            attempts.completed(self._sweep, trial, self._now)
        except Exception:
            trial.log_tail = traceback.format_exc()
            attempts.failed(self._sweep, trial, self._now, exit_code=1)
        self._trainers.pop(trial, None)
        end_attempt(self._sweep, trial, self._now)
        return False

    def _due(self, trial: Trial) -> float:
        seconds = self._seconds(deepcopy(trial.parameters))
        if not 0 < seconds < math.inf:
            raise ValueError(f"seconds({trial.parameters}) gave {seconds}, and must give a number above 0")
        return round(self._now + seconds, _DIGITS)

    def _start_trainer(self, trial: Trial) -> Iterator[Report]:
        spec = self._sweep.spec
        checkpoint = trial.intervals if spec.trial.resumes else trial.inherited_intervals
        skipped = checkpoint + trial.has_check if checkpoint else 0
        return reports_of(self._train, deepcopy(trial.parameters), spec.objective.primary_metric, skipped)

    def _halt(self, trial: Trial) -> None:
        training = self._training.pop(trial, None)
        if trial.phase.finished:
            self._trainers.pop(trial, None)
        elif training:
            self._trainers[trial] = chain([training[1]], self._trainers[trial])
