"""Shows a policy the trials at equal progress, however often each of them reports."""

import math
from collections.abc import Callable, Sequence

from sweepjob.api.trial import TrialPhase, Verdict
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.judge import Contender, Judge
from sweepjob.stopping.rates import Grid, Rates, Unequal
from sweepjob.stopping.schedule import HORIZON

_ROUNDING = 1e-6


class _Aligned:
    """A trial as if it reported at a grid's points. Its curve has gaps where those lie before its first report."""

    def __init__(self, trial: Contender, grid: Grid) -> None:
        self._trial, self._grid = trial, grid
        self._source, self._was_finished = trial.curve, False
        self.index = trial.index
        self.curve = trial.curve.blank()

    @property
    def phase(self) -> TrialPhase:
        return self._trial.phase

    @property
    def ran_its_course(self) -> bool:
        return self._trial.ran_its_course

    @property
    def verdict(self) -> Verdict | None:
        verdict = self._trial.verdict
        if verdict is None or verdict.progress is None or verdict.progress_metric != self._grid.measure:
            return None
        return verdict.model_copy(update={"interval": self._interval_at(verdict.progress)})

    @property
    def restart_cost(self) -> float | None:
        cost = self._trial.restart_cost
        return cost * self.curve.count / self._source.count if cost is not None and self.curve.count else None

    @property
    def uncertainty(self) -> float:
        return self._source.wobble

    def in_own_terms(self, verdict: Verdict) -> Verdict:
        measure, progress = self._grid.measure, self._grid.progress_at(verdict.interval)
        interval = math.ceil(self._source.tracks[measure].interval_at(progress) - _ROUNDING)
        return verdict.model_copy(update={"interval": interval, "progress_metric": measure, "progress": progress})

    def update(self) -> None:
        """Uses only what the trial's record will hold for good, so that a restart gives the same curve."""
        source, is_finished = self._trial.curve, self.phase.finished
        if source is not self._source or self._was_finished:
            self.curve = source.blank()
        self._source, self._was_finished = source, is_finished
        if not (track := source.tracks.get(self._grid.measure)):
            return
        until = min(source.count if is_finished else min(source.last_kept, track.settled_interval), track.last_interval)
        reach = self._interval_at(track.progress_at(until)) if until else 0
        for interval in self.curve.schedule.up_to(reach, after=self.curve.count):
            if (progress := self._grid.progress_at(interval)) >= track.first - _ROUNDING * self._grid.gap:
                self.curve.advance(interval, source.between(min(until, track.interval_at(progress))))

    def _interval_at(self, progress: float) -> int:
        return int(max(0, min(HORIZON, self._grid.interval_at(progress) + _ROUNDING)))


class Aligning:
    """Applies a policy by report while all trials report at one rate, and by progress once they do not."""

    def __init__(self, rates: Rates, make_judge: Callable[[], Judge]) -> None:
        self._rates, self._make_judge = rates, make_judge
        self._by_report = self._by_progress = make_judge()
        self._trials: dict[int, Contender] = {}
        self._aligned: dict[int, _Aligned] = {}
        self._grid: Grid | None = None
        self.pauses = self._by_report.pauses

    def observe(self, trial: Contender) -> None:
        self._trials[trial.index] = trial
        self._rates.observe(trial)
        self._by_report.observe(trial)
        if self._grid:
            self._align(trial, self._grid)

    @property
    def grid(self) -> Grid | None:
        """The one that trials are compared on, if they are."""
        unequal = self._look()
        return unequal.grid if unequal and unequal.is_progress else None

    def curve_of(self, trial: Contender) -> Curve:
        """The trial's curve as the policy sees it."""
        return self._aligned[trial.index].curve if self.grid and trial.index in self._aligned else trial.curve

    def verdict(self, trial: Contender) -> Verdict | None:
        if self._rates.awaits_progress(trial):
            return None
        if (unequal := self._look()) is None:
            return self._by_report.verdict(trial)
        if unequal.grid is None or (verdict := self._by_progress.verdict(self._aligned[trial.index])) is None:
            return None
        # While it is open which comparison is the fair one, a trial must lose both.
        return self._aligned[trial.index].in_own_terms(verdict) if self.grid else self._by_report.verdict(trial)

    def to_resume(self, free_slots: int) -> Sequence[int]:
        return (self._by_progress if self.grid else self._by_report).to_resume(free_slots)

    def _look(self) -> Unequal | None:
        unequal = self._rates.unequal
        if unequal and unequal.grid and unequal.grid != self._grid:
            self._grid, self._by_progress, self._aligned = unequal.grid, self._make_judge(), {}
            for trial in self._trials.values():
                self._align(trial, unequal.grid)
        return unequal

    def _align(self, trial: Contender, grid: Grid) -> None:
        if trial.index not in self._aligned:
            self._aligned[trial.index] = _Aligned(trial, grid)
        self._aligned[trial.index].update()
        self._by_progress.observe(self._aligned[trial.index])
