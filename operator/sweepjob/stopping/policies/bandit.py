"""The bandit policy."""

from collections.abc import Sequence

from sweepjob.api.policies import BanditPolicy
from sweepjob.stopping.standings import Standings


class Bandit(Standings[BanditPolicy]):
    """Stops a trial whose score trails the leader's by more than the slack."""

    def threshold(self, peers: Sequence[float]) -> float:
        leader, ratio = peers[-1], 1 + (self.policy.slack_factor or 0)
        return (leader / ratio if leader >= 0 else leader * ratio) - (self.policy.slack_amount or 0)


JUDGE = Bandit
