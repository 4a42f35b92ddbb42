"""The truncation policy."""

from collections.abc import Sequence

from sweepjob.api.policies import TruncationPolicy
from sweepjob.stopping.curve import Curve, Point
from sweepjob.stopping.judge import Contender
from sweepjob.stopping.standings import Standings


class Truncation(Standings[TruncationPolicy]):
    """Stops a trial whose value at the interval, not its best, is among the worst share, rounded down."""

    def is_peer(self, trial: Contender) -> bool:
        return not (self.policy.exclude_finished_trials and trial.phase.finished)

    def own_value(self, curve: Curve, point: Point) -> float:
        return point.value

    def threshold(self, peers: Sequence[float]) -> float:
        return peers[len(peers) * self.policy.truncation_percentage // 100]


JUDGE = Truncation
