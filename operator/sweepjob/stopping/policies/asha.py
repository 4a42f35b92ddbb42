"""Asynchronous successive halving. Its rungs are the intervals that the schedule judges."""

import math
from collections.abc import Sequence

from sweepjob.api.policies import AshaPolicy
from sweepjob.stopping.standings import Standings


class Asha(Standings[AshaPolicy]):
    """Stops a trial whose score is outside the best one in `reductionFactor`, rounded up."""

    def threshold(self, peers: Sequence[float]) -> float:
        return peers[-math.ceil(len(peers) / self.policy.reduction_factor)]


JUDGE = Asha
