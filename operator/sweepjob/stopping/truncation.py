"""The truncation policy."""

from collections.abc import Sequence

from sweepjob.api.policies import TruncationPolicy
from sweepjob.stopping.curve import Curve, Point
from sweepjob.stopping.standings import Rule


class Truncation(Rule):
    """Stops a trial whose value at the interval, not its best, is among the worst share, rounded down."""

    def __init__(self, policy: TruncationPolicy) -> None:
        self._percentage = policy.truncation_percentage
        self.counts_finished_trials = not policy.exclude_finished_trials

    def own_value(self, curve: Curve, point: Point) -> float:
        return point.value

    def threshold(self, peers: Sequence[float]) -> float:
        return peers[len(peers) * self._percentage // 100]
