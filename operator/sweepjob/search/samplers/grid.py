"""Every set of a finite space, in order: the name that sorts last changes fastest."""

from sweepjob.errors import ManifestError
from sweepjob.search.building import PATH
from sweepjob.search.samplers.sequence import SequenceSampler
from sweepjob.search.space import Space

_ADVICE = "a grid cannot list its values: use choice, steps, randint, quniform or qloguniform, or another algorithm"


def create(space: Space, seed: int) -> SequenceSampler:
    if endless := [name for name, member in space.root.members.items() if not member.finite]:
        raise ManifestError(*((f"{PATH}.{name}", _ADVICE) for name in endless))
    return SequenceSampler(map(space.root.at, range(space.root.count)))
