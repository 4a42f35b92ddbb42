"""Reads and steers sweeps in the same way, whether they run on a cluster or on this machine."""

from sweepjob.client.finding import Listed, find_sweep, list_sweeps
from sweepjob.client.handle import SweepHandle
from sweepjob.client.scope import Scope

__all__ = ["Listed", "Scope", "SweepHandle", "find_sweep", "list_sweeps"]
