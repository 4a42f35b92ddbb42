"""Carries out the engine's decisions on generators, one virtual second at a time."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import chain, groupby, islice

from sweepjob.api.base import Json, Parameters
from sweepjob.api.parsing import parse_sweep
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.engine import attempts
from sweepjob.engine.checks import check_search
from sweepjob.engine.instant import end_attempt, settle
from sweepjob.engine.planner import Plan
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.engine.trial import Trial
from sweepjob.engine.warm_start import choose_parents
from sweepjob.metrics.report import Report

Train = Callable[[Parameters], Iterable[float]]


def simulate(
    manifest: Mapping[str, Json] | SweepJob,
    train: Train,
    parents: Sequence[SweepResult] = (),
    *,
    start_seconds: int = 0,
) -> SweepResult:
    """Runs a manifest, which needs no `trial.template`, without running anything but `train`.

    `train(parameters)` yields the primary metric. Each value takes one virtual second, and is pulled only when
    the trial gets there. An exception fails the attempt. `parents` are earlier results for `warmStart` to name.
    Each start of a trial, a resumed one too, holds its slot for `start_seconds` before it trains.
    """
    if not isinstance(manifest, SweepJob):
        manifest = parse_sweep(manifest)
    check_search(manifest.spec)
    results = {parent.sweep.metadata.name: parent for parent in parents}
    chosen = choose_parents(manifest, (parent.sweep for parent in parents))
    sweep = Sweep(with_seed(manifest), parents=[results[parent.metadata.name] for parent in chosen])
    return _Simulation(sweep, train, start_seconds).run()


class _Simulation:
    def __init__(self, sweep: Sweep, train: Train, start_seconds: int) -> None:
        self._sweep = sweep
        self._train = train
        self._trainers: dict[Trial, Iterator[float]] = {}
        self._start_seconds = start_seconds
        self._now = 0.0

    def run(self) -> SweepResult:
        sweep = self._sweep
        plan = self._settle()
        summarize(sweep, plan.ending, self._now)
        while sweep.slots:
            self._tick()
            plan = self._settle()
        self._trainers.clear()
        summarize(sweep, plan.ending, self._now)
        return sweep.result()

    def _settle(self) -> Plan:
        return settle(self._sweep, self._now, on_halt=self._discard_if_finished)

    def _tick(self) -> None:
        """Every running trial trains for a second. One that turns out to be over hands that second to the next."""
        trained: dict[Trial, float] = {}
        while waiting := [
            trial for trial in self._sweep.slots.values() if trial not in trained and self._is_ready(trial)
        ]:
            # The longest go first: their end may stop others, whose next values should then not be pulled.
            waiting.sort(key=lambda trial: -trial.intervals)
            for _, group in groupby(waiting, key=lambda trial: trial.intervals):
                values = {trial: self._pull(trial) for trial in group}
                trained.update((trial, value) for trial, value in values.items() if value is not None)
                if None in values.values():
                    self._settle()
                    break
        self._now += 1
        for trial, value in trained.items():
            if trial.index in self._sweep.slots:
                report = Report({self._sweep.spec.objective.primary_metric: value})
                attempts.reported(self._sweep, trial, [report], self._now)
            elif trial in self._trainers:
                self._trainers[trial] = chain([value], self._trainers[trial])

    def _is_ready(self, trial: Trial) -> bool:
        return trial.running_since is not None and self._now >= trial.running_since + self._start_seconds

    def _pull(self, trial: Trial) -> float | None:
        try:
            if trial not in self._trainers:
                self._trainers[trial] = self._start_trainer(trial)
            return float(next(self._trainers[trial]))
        except StopIteration:
            attempts.completed(self._sweep, trial, self._now)
        except Exception:
            trial.log_tail = traceback.format_exc()
            self._discard(trial)
            attempts.failed(self._sweep, trial, self._now, exit_code=1)
        self._discard_if_finished(trial)
        end_attempt(self._sweep, trial, self._now)
        return None

    def _start_trainer(self, trial: Trial) -> Iterator[float]:
        origin = self._sweep.origin(trial.resume_from)
        checkpoint = trial.curve.count if self._sweep.spec.trial.resumes else origin.status.intervals if origin else 0
        yield from islice(self._train(deepcopy(trial.parameters)), checkpoint, None)

    def _discard_if_finished(self, trial: Trial) -> None:
        if trial.phase.finished:
            self._discard(trial)

    def _discard(self, trial: Trial) -> None:
        self._trainers.pop(trial, None)
