"""The `adaptive` policy: successive halving that takes its pace from the sweep's own curves."""

from sweepjob.stopping.policies.adaptive.judge import Adaptive

JUDGE = Adaptive
