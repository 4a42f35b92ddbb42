"""How a sweep's files are kept on a cluster, and what a trial's courier is told of that."""

from enum import Enum, auto
from typing import NamedTuple, Self

from sweepjob.api.outputs import DEFAULT_KEEP, Outputs
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.files.courier import Errand


class Place(Enum):
    NOWHERE = auto()
    USERS_CLAIM = auto()
    OWN_CLAIM = auto()
    BUCKET = auto()


class Keeping(NamedTuple):
    place: Place
    outputs: Outputs
    resumes: bool

    @classmethod
    def of(cls, spec: SweepSpec, *, may_claim: bool) -> Self:
        outputs, resumes = spec.trial.outputs or Outputs(), spec.trial.resumes
        if outputs.claim_name:
            place = Place.USERS_CLAIM
        elif (outputs.keep == 0 and not resumes) or spec.metrics.channel != "http":
            place = Place.NOWHERE
        else:
            place = Place.BUCKET if outputs.uri else Place.OWN_CLAIM if may_claim else Place.NOWHERE
        return cls(place, outputs, resumes)

    @property
    def keep(self) -> int | None:
        """None for all."""
        is_default = self.outputs.keep is None and self.place is Place.OWN_CLAIM
        return DEFAULT_KEEP if is_default else self.outputs.keep

    @property
    def is_sent(self) -> bool:
        """Files go to the vault, which takes time after the trainer's end."""
        return self.place in (Place.OWN_CLAIM, Place.BUCKET)

    def errand(self, attempt: Attempt) -> Errand | None:
        if self.place is Place.NOWHERE:
            return None
        return Errand(attempt.folder, attempt.number, self.outputs.kept_paths, self.resumes, not self.is_sent)
