"""Keeps one open page up to date, by telling it only what has changed."""

from sweepjob.api.base import Json
from sweepjob.client import SweepHandle
from sweepjob.dashboard.view import Row, View


class Feed:
    def __init__(self, handle: SweepHandle) -> None:
        self._results = handle.watch()
        self._basis: object = None
        self._sweep: dict[str, Json] = {}
        self._rows: dict[int, Row] = {}

    def next_update(self) -> dict[str, Json]:
        """The fields and the trials that have changed. The first update is `whole`, and comes at once."""
        result = next(self._results)
        job, view = result.sweep, View(result, logs=True)
        # Every trial's description rests on these.
        basis = job.metadata.uid, job.status.start_time, job.spec.search_space, job.spec.sampling
        if is_whole := basis != self._basis:
            self._sweep, self._rows = {}, {}
        sweep = view.sweep() | {"uid": job.metadata.uid, "suspend": job.spec.suspend, "cancel": job.spec.cancel}
        rows = {row.trial.spec.index: row for row in view.rows()}
        update = {
            "whole": is_whole,
            "sweep": {name: value for name, value in sweep.items() if is_whole or self._sweep[name] != value},
            "trials": [view.trial(row) for index, row in rows.items() if self._rows.get(index) != row],
            "removed": sorted(self._rows.keys() - rows.keys()),
        }
        self._basis, self._sweep, self._rows = basis, sweep, rows
        return update
