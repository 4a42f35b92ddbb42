"""The bandit policy."""

from collections.abc import Sequence

from sweepjob.api.policies import BanditPolicy
from sweepjob.stopping.standings import Rule


class Bandit(Rule):
    """Stops a trial whose score trails the leader's by more than the slack."""

    def __init__(self, policy: BanditPolicy) -> None:
        self._amount = policy.slack_amount or 0
        self._ratio = 1 + (policy.slack_factor or 0)

    def threshold(self, peers: Sequence[float]) -> float:
        leader = peers[-1]
        return (leader / self._ratio if leader >= 0 else leader * self._ratio) - self._amount
