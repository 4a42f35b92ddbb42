"""Decides which readings count, and makes reports of them."""

from typing import Protocol

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.ranks import RankZero
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout.checks import Checks, UnannouncedChecks
from sweepjob.metrics.sources.stdout.labels import LabelledIntervals
from sweepjob.metrics.sources.stdout.positions import Timeline
from sweepjob.metrics.sources.stdout.reading import Reading


class _Filter(Protocol):
    def admit(self, reading: Reading, /, *, is_interval: bool) -> list[Reading]:
        """The readings that now pass, among them any that had to wait."""

    def finish(self) -> list[Reading]:
        """Those that were still waiting."""


class Selection:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._filters: list[_Filter] = [
            RankZero[Reading](lambda reading: reading.rank, notes),
            UnannouncedChecks(primary_metric, notes),
            Checks(),
            LabelledIntervals(primary_metric, notes),
        ]
        self._timeline = Timeline(primary_metric, notes)

    def admit(self, readings: list[Reading], *, is_last: bool = False) -> list[Report]:
        if not readings and not is_last:
            return []
        for one in self._filters:
            readings = [kept for new in readings for kept in one.admit(new, is_interval=self._name in new.values)]
            if is_last:
                readings += one.finish()
        return [report for reading in readings for report in self._timeline.place(reading)]
