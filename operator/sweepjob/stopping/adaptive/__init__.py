"""The `adaptive` policy: successive halving that takes its pace from the sweep's own curves."""

from sweepjob.stopping.adaptive.judge import Adaptive

__all__ = ["Adaptive"]
