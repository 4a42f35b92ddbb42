"""The median policy."""

from bisect import bisect_right
from collections.abc import Sequence

from sweepjob.api.policies import MedianPolicy
from sweepjob.stopping.curve import NO_VALUE, Curve, Point
from sweepjob.stopping.standings import Standings


class Median(Standings[MedianPolicy]):
    """Stops a trial whose score is below the median of the running means. Trials with no finite value have none."""

    def peer_value(self, curve: Curve, point: Point) -> float:
        return point.mean

    def threshold(self, peers: Sequence[float]) -> float:
        first, last = bisect_right(peers, NO_VALUE), len(peers) - 1
        if first > last:
            return NO_VALUE
        return peers[(first + last) // 2] / 2 + peers[(first + last + 1) // 2] / 2


JUDGE = Median
