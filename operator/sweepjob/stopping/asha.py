"""Asynchronous successive halving. Its rungs are the intervals that the schedule judges."""

import math
from collections.abc import Sequence

from sweepjob.api.policies import AshaPolicy
from sweepjob.stopping.standings import Rule


class Asha(Rule):
    """Stops a trial whose score is outside the best one in `reductionFactor`, rounded up."""

    def __init__(self, policy: AshaPolicy) -> None:
        self._reduction_factor = policy.reduction_factor

    def threshold(self, peers: Sequence[float]) -> float:
        return peers[-math.ceil(len(peers) / self._reduction_factor)]
