"""Splits a trial's running time into getting going and training."""

from typing import NamedTuple


class Pace(NamedTuple):
    """In seconds. A trial's running time is `startup` for each start plus `interval` for each report."""

    startup: float
    interval: float


def measure_pace(seconds: float, intervals: int, starts: int, first_report_seconds: float | None) -> Pace | None:
    """None unless some report followed another of the same attempt, since only that tells the two parts apart."""
    if first_report_seconds is None:
        return None
    later_seconds, later_reports = seconds - starts * first_report_seconds, intervals - starts
    if later_seconds <= 0 or later_reports <= 0:
        return None
    interval = min(later_seconds / later_reports, seconds / intervals)
    return Pace(max(0.0, first_report_seconds - interval), interval)
