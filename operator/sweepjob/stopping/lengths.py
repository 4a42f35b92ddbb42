"""What a sweep's runs usually look like: where they end, and how long they go without a finite value."""

from collections import Counter
from collections.abc import Iterator

from sweepjob.api.trial import TrialPhase
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.judge import Contender

# Where runs have many different lengths, sparing a trial at each of them would leave no time to stop it.
_USUAL_SHARE = 0.2


class RunLengths:
    def __init__(self) -> None:
        self._runs: set[int] = set()
        self._ends: Counter[tuple[str | None, float]] = Counter()
        self.longest_gap: int | None = None
        """The longest run of NaN that any trial has come back from. None until one has had two finite values."""

    def observe(self, trial: Contender) -> None:
        if (gap := trial.curve.longest_gap) is not None:
            self.longest_gap = max(gap, self.longest_gap or 0)
        if trial.phase is TrialPhase.SUCCEEDED and trial.index not in self._runs:
            self._runs.add(trial.index)
            self._ends.update(_positions(trial.curve))

    def is_at_an_end(self, curve: Curve) -> bool:
        """Whether it stands where whole runs usually end, by its count of reports or by its progress."""
        usual = max(1, _USUAL_SHARE * len(self._runs))
        return any(self._ends[position] >= usual for position in _positions(curve))


def _positions(curve: Curve) -> Iterator[tuple[str | None, float]]:
    yield None, curve.count
    for name, track in curve.tracks.items():
        if track.gap and not track.is_coarse and track.last_interval <= curve.count:
            yield name, track.last
