"""Chooses the parameters of each new trial."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from sweepjob.api.base import Parameters
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.trial import Trial
from sweepjob.search import make_sampler
from sweepjob.search.history import History, Observation, State
from sweepjob.search.space import Space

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
    """Runs the opening sets of parameters first, and then asks the sampler."""

    def __init__(self, space: Space, algorithm: str, seed: int, openings: Sequence[Parameters]) -> None:
        self._space = space
        self._sampler = make_sampler(algorithm, space, seed)
        self._openings = openings
        self._taken: set[Hashable] = {space.key(parameters) for parameters in openings}
        self._observations: dict[Trial, Observation] = {}
        self._outdated: dict[Trial, None] = {}

    def add(self, trial: Trial) -> None:
        self._taken.add(self._space.key(trial.parameters))
        self.observe(trial)

    def observe(self, trial: Trial) -> None:
        self._outdated[trial] = None

    def left(self, next_index: int) -> int | None:
        """How many more sets there are, or None for an infinite space."""
        if self._space.size is None:
            return None
        return self._space.size - len(self._taken) + max(0, len(self._openings) - next_index)

    def prepare(self, index: int) -> Draw:
        """Takes the snapshot that the draw needs, so that trials may go on reporting while it runs."""
        if index < len(self._openings):
            return lambda: self._openings[index]
        self._observations.update((trial, _observation(trial)) for trial in self._outdated)
        self._outdated.clear()
        return partial(self._sampler.propose, History(list(self._observations.values()), self._taken))


def _observation(trial: Trial) -> Observation:
    return Observation(
        parameters=trial.parameters,
        state="complete" if trial.ran_its_course else _STATES[trial.phase],
        score=None if trial.score is None else trial.curve.score,
        intervals=trial.curve.count,
        first_scores=trial.curve.first_scores(),
        parent_run_length=trial.parent_run_length,
    )
