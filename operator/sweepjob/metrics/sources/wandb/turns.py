"""Decides which of a trial's runs count: those that follow each other all do, and of those side by side only one."""

from collections.abc import Iterator

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.ranks import RankZero, rank_among
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.sources.wandb.finding import RunFinder
from sweepjob.metrics.sources.wandb.run import Run

_SIDE_BY_SIDE = (
    "Several processes had W&B runs open at once, and only one counted: rank 0's, if it logged the primary metric. "
    "If they are not ranks, log the trial's result from the first process."
)


class Turns:
    """Reads one run at a time. The others wait on disk."""

    def __init__(self, finder: RunFinder, settings: CollectorSettings, notes: Notes) -> None:
        self._finder, self._settings, self._notes = finder, settings, notes
        name = settings.primary_metric
        # Processes may also share one run, and say in each row who they are.
        self._rank_zero = RankZero[Report](name, notes, lambda report: rank_among(report.values, name))
        self._unfinished: list[Run] = []
        self._scored: list[Run] = []
        self._counting: Run | None = None
        """The unfinished run that has given a score, and is therefore read to its end."""
        self._held: dict[Run, list[Report]] = {}
        self._outranked: set[object] = set()
        self._is_ending = False

    def read(self) -> list[Report] | None:
        self._look(is_thorough=False)
        if (run := self._counting or self._choose()) is None:
            return None
        is_over = self._is_ending or run.has_ended or (len(self._unfinished) > 1 and run.is_abandoned)
        reports = self._held.pop(run, None) or run.read()
        if reports is None and is_over:
            reports = self._finish(run)
        elif reports and run.has_score and not self._counting:
            # Rank 0 may have begun since the last look.
            self._look(is_thorough=True)
            if self._choose() is not run:
                self._held[run] = reports
                return []
            self._counting = run
        return reports and self._rank_zero.admit(reports)

    def drain(self) -> Iterator[list[Report]]:
        self._is_ending = True
        self._look(is_thorough=True)
        yield from iter(self.read, None)
        yield self._rank_zero.release()

    def _look(self, *, is_thorough: bool) -> None:
        if files := self._finder.look(is_thorough=is_thorough):
            self._unfinished += (Run(file, self._settings, self._notes) for file in files)
            self._unfinished.sort(key=lambda run: run.began)

    def _choose(self) -> Run | None:
        """The oldest run that still counts, unless a process of lower rank began one beside it."""
        while self._unfinished and self._is_outranked(self._unfinished[0]):
            self._outranked.add(self._unfinished.pop(0).writer)
            self._notes.add("side by side", _SIDE_BY_SIDE)
        if len(self._unfinished) < 2:
            return next(iter(self._unfinished), None)
        oldest = self._unfinished[0]
        end = oldest.last_written if self._is_ending or oldest.has_ended or oldest.is_abandoned else float("inf")
        return min((run for run in self._unfinished if run is oldest or run.began < end), key=lambda run: run.writer)

    def _is_outranked(self, run: Run) -> bool:
        return run.writer in self._outranked or any(
            other.writer != run.writer and run.began < other.last_written and other.began < run.last_written
            for other in self._scored
        )

    def _finish(self, run: Run) -> list[Report]:
        reports = run.finish()
        self._unfinished.remove(run)
        self._counting = None
        if run.has_score:
            if self._scored and not self._settings.has_folds:
                self._notes.add(
                    "several runs",
                    f"Several W&B runs logged {quote(self._settings.primary_metric)}, and they make one curve. "
                    "If each is a fold of a cross-validation, set objective.scoreBy: folds.",
                )
            self._scored.append(run)
        return reports
