"""Chooses the parameters of each new trial."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial

from sweepjob.api.base import Parameters
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.trial import Trial
from sweepjob.search import make_sampler
from sweepjob.search.history import History, Observation, State
from sweepjob.search.nodes import Positions
from sweepjob.search.space import Space
from sweepjob.stopping.alignment import Aligning
from sweepjob.stopping.rates import Grid

_STATES: dict[TrialPhase, State] = {
    TrialPhase.PENDING: "running",
    TrialPhase.RUNNING: "running",
    TrialPhase.PAUSED: "paused",
    TrialPhase.STOPPED: "stopped",
    TrialPhase.CANCELLED: "stopped",
    TrialPhase.FAILED: "failed",
}

Draw = Callable[[], Parameters | None]
"""Gives the next trial's parameters, or None if the space is used up. It may take a while, in any thread."""


class Proposals:
    """Keeps the sampler's history up to date, and asks it."""

    def __init__(self, space: Space, algorithm: str, seed: int, judge: Aligning | None) -> None:
        self._space, self._judge = space, judge
        self._sampler = make_sampler(algorithm, space, seed)
        self._taken: set[Hashable] = set()
        self._observations: dict[int, Observation] = {}
        self._teachers: dict[Trial, tuple[Parameters, Positions | None]] = {}
        self._outdated: dict[Trial, None] = {}
        self._grid: Grid | None = None

    def reserve(self, sets: Iterable[Parameters]) -> None:
        """Keeps the sampler from proposing them."""
        self._taken.update(map(self._space.key, sets))

    def learn_from(self, trial: Trial, parameters: Parameters, positions: Positions | None = None) -> None:
        """`parameters` are a set of the space, unless there are `positions`."""
        self._teachers[trial] = parameters, positions
        self.observe(trial)

    def observe(self, trial: Trial) -> None:
        if trial in self._teachers:
            self._outdated[trial] = None

    @property
    def left(self) -> int | None:
        """How many more sets there are to draw, or None for an infinite space."""
        return None if self._space.size is None else self._space.size - len(self._taken)

    def prepare(self, drawn_before: int) -> Draw:
        """Takes the snapshot that the draw needs, so that trials may go on reporting while it runs."""
        if self._judge and self._judge.grid != self._grid:
            self._grid = self._judge.grid
            self._outdated |= dict.fromkeys(self._teachers)
        self._observations.update((trial.index, self._observation(trial)) for trial in self._outdated)
        self._outdated.clear()
        return partial(self._sampler.propose, History(list(self._observations.values()), self._taken, drawn_before))

    def _observation(self, trial: Trial) -> Observation:
        """The model needs to know how much training lies behind a score, which a count of reports may not tell."""
        aligned = self._judge.curve_of(trial) if self._judge else trial.curve
        curve = aligned if aligned.last_kept else trial.curve
        parameters, positions = self._teachers[trial]
        return Observation(
            parameters=parameters,
            state="complete" if trial.ran_its_course else _STATES[trial.phase],
            score=None if trial.score is None else trial.curve.score,
            intervals=curve.count if curve is aligned else min(1, curve.count),
            first_scores=curve.first_scores(),
            parent_run_length=trial.parent_run_length,
            positions=positions,
        )
