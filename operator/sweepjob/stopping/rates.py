"""Notices whether a sweep's trials report at different rates, and by which measure to compare them then."""

from bisect import insort
from collections import Counter, defaultdict
from typing import NamedTuple

from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase
from sweepjob.stopping.judge import Contender
from sweepjob.stopping.track import EPOCH, FOLD, LEAST_UPDATES, STEP, Track

_SAME_RATE = 0.05
_SAME_END = 0.1
_ODD_RUNS = 0.2
_TRIALS_FOR_A_GRID = 9


class Grid(NamedTuple):
    """Evenly spaced values of a measure. The Nth takes the place of every trial's Nth report."""

    measure: str
    first: float
    gap: float

    def progress_at(self, interval: int) -> float:
        return self.first + (interval - 1) * self.gap

    def interval_at(self, progress: float) -> float:
        return 1 + (progress - self.first) / self.gap


class Unequal(NamedTuple):
    """Trials have got unequally far by their Nth report."""

    measure: str
    grid: Grid | None
    """None until some trial has reported two different values."""
    is_progress: bool = True
    """False while the measure may only be counting updates, of which a large batch needs fewer."""


class _Measure:
    """What all trials have reported of one measure. It does not depend on the order in which they did."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._samples: dict[int, tuple[tuple[int, float], ...]] = {}
        self._values: defaultdict[int, Counter[float]] = defaultdict(Counter)
        self._ranges: dict[int, tuple[float, float]] = {}
        """For the samples on which trials disagree at all."""
        self._grids: dict[int, Grid] = {}
        self.grid: Grid | None = None
        """The reports of a typical trial among the first few, so that it soon stops changing."""

    @property
    def is_unequal(self) -> bool:
        # Runs may count on from a pretrained model's last step, so a difference is also held against their own share.
        gap = self.grid.gap if self.grid else 0
        return any(
            _differ(low, high, _SAME_RATE) or high - low > _SAME_RATE * interval * gap
            for interval, (low, high) in self._ranges.items()
        )

    @property
    def is_reported(self) -> bool:
        return bool(self._values[1])

    @property
    def is_coarse(self) -> bool:
        """Some trial's value changes less often than it reports."""
        return any(shared > 1 for shared in self._values[0])

    def observe(self, index: int, track: Track | None, count: int) -> None:
        old, new = self._samples.get(index, ()), tuple(track.samples(count)) if track else ()
        if old != new:
            self._samples[index] = new
            for interval, progress in set(old) ^ set(new):
                self._count(interval, progress, 1 if (interval, progress) in new else -1)
        grid = Grid(self.name, track.first, track.gap) if track and track.gap else None
        if grid != self._grids.get(index):
            if grid:
                self._grids[index] = grid
            else:
                del self._grids[index]
            firsts = (self._grids[index] for index in sorted(self._grids)[:_TRIALS_FOR_A_GRID])
            grids = sorted(firsts, key=lambda grid: (grid.gap, grid.first))
            self.grid = grids[len(grids) // 2] if grids else None

    def _count(self, interval: int, progress: float, change: int) -> None:
        values = self._values[interval]
        values[progress] += change
        if not values[progress]:
            del values[progress]
        if len(values) < 2:
            self._ranges.pop(interval, None)
        elif change > 0 and interval in self._ranges:
            low, high = self._ranges[interval]
            self._ranges[interval] = min(low, progress), max(high, progress)
        else:
            self._ranges[interval] = min(values), max(values)


class _WholeRuns:
    """Where the trials that succeeded ended."""

    def __init__(self) -> None:
        self._indices: set[int] = set()
        self._steps: list[float] = []
        self._counts: list[int] = []
        self._gaps: list[float] = []

    def add(self, index: int, steps: Track, count: int) -> None:
        if steps.gap and index not in self._indices:
            self._indices.add(index)
            insort(self._steps, steps.last)
            insort(self._counts, count)
            insort(self._gaps, steps.gap)

    def end_together(self) -> bool | None:
        """Whether runs of different rates end at about the same step. None if that has yet to be seen."""
        if not self._indices:
            return None
        # A few runs may have been ended early by their own script.
        odd = int(_ODD_RUNS * len(self._steps))
        low, high = self._steps[odd], self._steps[-1 - odd]
        is_one_rate = not _differ(self._gaps[0], self._gaps[-1], _SAME_RATE)
        if not is_one_rate and self._counts[0] == self._counts[-1]:
            return False
        # The last report can come up to one gap before a run's end.
        if _differ(low, high, _SAME_END) and high - low >= self._gaps[-1]:
            return False
        return None if is_one_rate else True


class Rates:
    def __init__(self, objective: Objective, *, judges_at_once: bool) -> None:
        """With `judges_at_once`, a first report at epoch 1 is taken for that epoch's end, as Azure's rules would."""
        self._first_epochs = (0,) if judges_at_once else (0, 1)
        self._is_named, self._has_whole_run = objective.progress_metric is not None, False
        named = FOLD if objective.score_by == "folds" else objective.progress_metric
        self._trusted = _Measure(named or EPOCH)
        self._steps = None if named else _Measure(STEP)
        self._whole_runs = _WholeRuns()

    def observe(self, trial: Contender) -> None:
        tracks, count = trial.curve.tracks, trial.curve.count
        for measure in filter(None, (self._trusted, self._steps)):
            measure.observe(trial.index, tracks.get(measure.name), count)
        self._has_whole_run |= trial.ran_its_course
        if trial.phase is TrialPhase.SUCCEEDED and STEP in tracks:
            self._whole_runs.add(trial.index, tracks[STEP], count)

    def awaits_progress(self, trial: Contender) -> bool:
        """Its rate is not known yet. A script may report its progress just after its metric, or count whole epochs."""
        track = trial.curve.tracks.get(self._trusted.name)
        if self._trusted.is_coarse:
            return not (track and track.gap)
        if not track:
            return self._is_named or (self._trusted.is_reported and trial.curve.count == 1)
        if self._trusted.grid or self._has_whole_run:
            return False
        # No trial has shown yet how many reports an epoch has.
        steps = trial.curve.tracks.get(STEP)
        return trial.curve.count > 1 or bool(
            steps and steps.first >= LEAST_UPDATES and track.first in self._first_epochs
        )

    @property
    def unequal(self) -> Unequal | None:
        """None if the Nth report is to be compared with the Nth."""
        trusted, steps = self._trusted, self._steps
        if trusted.is_unequal:
            return Unequal(trusted.name, trusted.grid)
        if trusted.grid or steps is None or not steps.is_unequal:
            return None
        together = self._whole_runs.end_together()
        return None if together is False else Unequal(STEP, steps.grid, is_progress=bool(together))


def _differ(low: float, high: float, share: float) -> bool:
    return high - low > share * max(abs(low), abs(high))
