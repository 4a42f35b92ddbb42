"""The judge for policies that compare a trial with its peers at one interval."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sweepjob.api.policies import Policy
from sweepjob.api.trial import Verdict
from sweepjob.stopping.curve import Curve, Point
from sweepjob.stopping.judge import Contender, Contest, falls_short


class Standings[P: Policy](ABC):
    """Keeps the peers at each judged interval sorted, so that a verdict costs the same in a sweep of any size.

    A policy gives `threshold`. Values are signed, and `NO_VALUE` ranks last.
    """

    pauses = False

    def __init__(self, policy: P, contest: Contest) -> None:
        self.policy = policy
        self._judged = contest.schedule.judged
        self._peers: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
        self._entered: dict[int, tuple[Curve, int]] = {}

    def is_peer(self, trial: Contender) -> bool:
        return True

    def own_value(self, curve: Curve, point: Point) -> float:
        """What is held against the threshold."""
        return curve.score_of(point)

    def peer_value(self, curve: Curve, point: Point) -> float:
        """What each trial contributes to the threshold."""
        return self.own_value(curve, point)

    @abstractmethod
    def threshold(self, peers: Sequence[float]) -> float:
        """The lowest value that survives, given every trial's `peer_value` in ascending order."""

    def observe(self, trial: Contender) -> None:
        counts = self.is_peer(trial)
        curve, entered = self._entered.pop(trial.index, (trial.curve, 0))
        if curve is not trial.curve or not counts:
            for peers, value in self._entries(curve, 0, entered):
                del peers[bisect_left(peers, value)]
            entered = 0
        if counts:
            reached = bisect_right(self._judged, trial.curve.count)
            for peers, value in self._entries(trial.curve, entered, reached):
                insort(peers, value)
            self._entered[trial.index] = trial.curve, reached

    def verdict(self, trial: Contender) -> Verdict | None:
        curve = trial.curve
        for ordinal in reversed(range(bisect_right(self._judged, curve.count))):
            interval = self._judged[ordinal]
            peers = self._peers[interval]
            if len(peers) < self.policy.min_trials or (point := curve.at(interval)) is None:
                continue
            value, threshold = self.own_value(curve, point), self.threshold(peers)
            if not falls_short(value, threshold):
                return None
            shown, needed = curve.unsigned(value), curve.unsigned(threshold)
            return Verdict(policy=self.policy.type, interval=interval, value=shown, threshold=needed)
        return None

    def to_resume(self, free_slots: int) -> Sequence[int]:
        return ()

    def _entries(self, curve: Curve, start: int, stop: int) -> Iterator[tuple[array[float], float]]:
        for interval in self._judged[start:stop]:
            # A parent sweep's policy may have kept other intervals than ours.
            if point := curve.at(interval):
                yield self._peers[interval], self.peer_value(curve, point)
