"""Which trials' files are worth sending, and which stored ones can go."""

from collections.abc import Callable, Collection

from sweepjob.api.ranking import Standing, surplus
from sweepjob.api.spec import Objective
from sweepjob.api.trial import TrialPhase


class Retention:
    """Only files that are stored whole can take the place of others, so a failed save costs no other trial its own."""

    def __init__(self, objective: Objective, keep: int | None, standing: Callable[[int], Standing | None]) -> None:
        self._objective, self._keep, self._standing = objective, keep, standing
        self.held: Collection[int] = ()

    def wants(self, trial: Standing) -> bool:
        return self._keep is None or trial.number not in surplus(self._objective, self._keep, self._with(trial))

    def displaced_by(self, trial: Standing) -> list[int]:
        """Those to give up if the disk is too full for both. The best is given up only for one that has surely won."""
        if self._keep is None:
            return []
        worst_first = surplus(self._objective, 0, self._with(trial))
        worse = worst_first[: worst_first.index(trial.number)]
        return worse[:-1] if worst_first[-1] == trial.number and not trial.phase.finished else worse

    @property
    def surplus(self) -> list[int]:
        return [] if self._keep is None else surplus(self._objective, self._keep, self._holders())

    def _with(self, trial: Standing) -> list[Standing]:
        """A trial that has yet to get its outcome is taken to succeed."""
        hopeful = trial if trial.phase.finished else trial._replace(phase=TrialPhase.SUCCEEDED)
        return [hopeful, *(each for each in self._holders() if each.number != trial.number)]

    def _holders(self) -> list[Standing]:
        return list(filter(None, map(self._standing, self.held)))
