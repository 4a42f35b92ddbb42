"""Runs a sweep in virtual time, with trials as generators."""

from sweepjob.simulation.runner import simulate

__all__ = ["simulate"]
