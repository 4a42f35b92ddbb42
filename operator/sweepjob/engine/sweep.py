"""A sweep's state: its trials, and the tallies that keep each decision cheap however many there are."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sweepjob.api import names
from sweepjob.api.base import Parameters, to_timestamp
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import MAX_TRIALS, SweepSpec
from sweepjob.api.sweep import ParentTrials, SweepJob
from sweepjob.api.trial import ResumeSource, SweepTrial, TrialPhase, TrialStatus
from sweepjob.engine.arrivals import Arrivals
from sweepjob.engine.leaderboard import Leaderboard
from sweepjob.engine.patience import Plateau
from sweepjob.engine.proposals import Draw, Proposals
from sweepjob.engine.records import from_record, to_record
from sweepjob.engine.series import OtherMetrics
from sweepjob.engine.starts import Starts
from sweepjob.engine.throughput import Throughput
from sweepjob.engine.trial import MAX_WARNINGS, Trial
from sweepjob.engine.warm_start import (
    Parent,
    check_files_came_along,
    in_space,
    trials_to_resume,
    trials_with_run_lengths,
)
from sweepjob.errors import ManifestError
from sweepjob.search.space import Space
from sweepjob.stopping import make_judge
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.lengths import RunLengths
from sweepjob.stopping.schedule import Schedule
from sweepjob.stopping.shelving import Shelf


class Sweep:
    """Built from the stored records alone, so that it can be restarted at any moment."""

    def __init__(
        self,
        job: SweepJob,
        records: Iterable[SweepTrial] = (),
        parents: Sequence[Parent] = (),
        shelf: Shelf | None = None,
    ) -> None:
        self._shelf = shelf
        assert job.status.seed is not None, "call with_seed first"
        self.metadata = job.metadata
        parent_names = [parent.sweep.metadata.name for parent in parents] if job.spec.warm_start else None
        self.status = job.status.model_copy(update={"parents": parent_names})
        self.space = Space(job.spec.search_space)
        self.active_seconds = job.status.active_seconds
        self.active_since = to_timestamp(job.status.active_since)
        self.next_index = job.status.trials.total
        self.exhausted = False

        self.trials: dict[int, Trial] = {}
        self.counts: Counter[TrialPhase] = Counter()
        self.live: dict[int, Trial] = {}
        """Pending and running trials."""
        self.paused: dict[int, Trial] = {}
        self.finished: list[Trial] = []
        """In order of finishing."""
        self.cancelled: dict[int, Trial] = {}
        self.failed: list[Trial] = []
        self.slots: dict[int, Trial] = {}
        """Trials whose trainer has been asked for and is not known to be gone. `recover` refills it."""
        self.obstructed: dict[int, Trial] = {}
        """Live trials whose reason and message name something that holds them up."""
        self.changes: dict[int, Trial] = {}
        """Trials that have changed. The driver takes them out as it passes them on."""

        self.has_intervals = self.has_progress = self.has_checks = self.has_left_step_0 = False
        """Whether any trial has reported the primary metric, the progress metric, a check, or a later report."""
        self.longest_wait: float | None = None
        """The most seconds that any trial took to make a report."""
        self.longest_closing = 0.0
        """The most seconds that a successful trial ran on after its last report."""
        self.watched_since: float | None = None
        self.arrivals = Arrivals(self.space)
        self.run_lengths = RunLengths()
        self.throughput = Throughput(job.status.workers.trials_each if job.status.workers else 1)
        self.starts = Starts()

        self.edit(job.spec)
        self._schedule = Schedule(self.spec.early_termination)
        self.judge = make_judge(self.spec, self._schedule, lambda: self.trials_left)
        self.leaderboard = Leaderboard(self.spec.objective)
        if self.next_index == 0:
            check_files_came_along(self.spec, parents)
        self._resumed = trials_to_resume(self.spec, parents)
        self._proposals = Proposals(self.space, self.spec.sampling.algorithm, job.status.seed, self.judge)
        self._learn_from(parents, job.status.seed)
        self._restore(records)
        self._openings = deque(self._openings_left())
        self._proposals.reserve(parameters for parameters, _ in self._openings)
        best, known = job.status.best_trial, {trial.name for trial in self.trials.values()}
        self.deleted_best = best if best and best.name not in known else None
        """The status still has the best trial's result when someone has deleted its record."""

    def edit(self, spec: SweepSpec) -> None:
        """Takes over an edited spec. The API server allows only edits that leave the tallies valid."""
        self.spec = spec
        self.capacity = spec.concurrency
        """How many trials there is room for at the moment."""
        self._reset_plateau()

    def reopen(self) -> list[Trial]:
        """Takes the cancelled trials out of the finished ones, for the caller to move."""
        trials = list(self.cancelled.values())
        self.finished = [trial for trial in self.finished if trial.index not in self.cancelled]
        self.cancelled.clear()
        self._reset_plateau()
        for trial in trials:
            trial.finished_at = trial.finish_order = trial.sweep_score = None
        return trials

    def stop_clock(self, now: float) -> None:
        """Stops counting time toward `limits.timeout`."""
        if self.active_since is not None:
            self.active_seconds += max(0.0, now - self.active_since)
            self.active_since = None

    @property
    def spared(self) -> Trial | None:
        """The trial that an ending lets run on. It stays the same one, even if an eviction resets its score."""
        return next((trial for trial in self.live.values() if trial.spared_for), None)

    @property
    def needs_printed_metrics(self) -> bool:
        """`stdout` passes nothing on before the primary metric, so the log itself must tell what the script reports."""
        metrics = self.spec.metrics
        return metrics.source == "stdout" and not (metrics.patterns or self.has_intervals)

    @property
    def trials_each(self) -> int:
        wanted = self.spec.workers.trials_each if self.spec.workers else 1
        return self.throughput.choice if wanted == "auto" else wanted

    @property
    def resume_sources(self) -> list[ResumeSource]:
        return [source for _, source in self._resumed.values()]

    @property
    def trials_left(self) -> int:
        allowed = max(0, (self.spec.limits.max_total_trials or MAX_TRIALS) - self.next_index)
        available = 0 if self.exhausted else self._proposals.left
        return allowed if available is None else min(allowed, available + len(self._openings))

    def prepare_draw(self) -> Draw:
        if self._openings:
            parameters, _ = self._openings[0]
            return lambda: parameters
        return self._proposals.prepare()

    def add_trial(self, parameters: Parameters | None) -> Trial | None:
        """Makes a trial of a draw's result, and gives it a slot."""
        if parameters is None:
            self.exhausted = True
            return None
        index = self.next_index
        trial = Trial(
            name=names.trial_name(self.metadata.name, self.metadata.origin, index),
            index=index,
            parameters=parameters,
            curve=Curve(self.spec.objective, self._schedule),
            resume_from=self._openings.popleft()[1] if self._openings else None,
        )
        self.reset_results(trial)
        self._enter(trial)
        self.occupy(trial)
        return trial

    def occupy(self, trial: Trial) -> None:
        """Gives the trial's current attempt a slot."""
        self.slots[trial.index] = trial
        trial.attempt.launched = True

    def reset_results(self, trial: Trial) -> None:
        """Sets a trial's metrics back to those that it began with."""
        origin = self.origin(trial.resume_from)
        status = origin.status if origin else TrialStatus()
        trial.curve = Curve.restore(status.curve, self.spec.objective, self._schedule)
        trial.others = OtherMetrics(status.metrics or ())
        trial.last_step, trial.inherited_intervals = status.bookkeeping.last_step, trial.intervals
        trial.continue_curve()

    def origin(self, source: ResumeSource | None) -> SweepTrial | None:
        """The record of the parent's trial that a trial continues."""
        return self._resumed[source.trial][0] if source and source.trial in self._resumed else None

    def move(self, trial: Trial, phase: TrialPhase, reason: str | None = None, message: str | None = None) -> None:
        self.counts[trial.phase] -= 1
        for group in (self.live, self.paused, self.obstructed):
            group.pop(trial.index, None)
        trial.phase, trial.reason, trial.message = phase, reason, message
        self._file(trial)
        self.changed(trial)
        if phase.finished:
            trial.finish_order = (self.finished[-1].finish_order or 0) + 1 if self.finished else 0
            trial.sweep_score = self.leaderboard.achieved
            self.finished.append(trial)
            self.starts.count(trial)

    def changed(self, trial: Trial) -> None:
        self.changes[trial.index] = trial
        self._observe(trial)

    def shelve(self, trial: Trial) -> None:
        """For a trial that gets no more reports. A cancelled one may yet run again."""
        if self._shelf and trial.phase.finished and trial.phase is not TrialPhase.CANCELLED:
            trial.shelve(self._shelf)
            trial.curve.shelve(self._shelf)

    def warn(self, warning: str) -> None:
        warnings = self.status.warnings or []
        if warning not in warnings and len(warnings) < MAX_WARNINGS:
            self.status = self.status.model_copy(update={"warnings": [*warnings, warning]})

    def note_wait(self, seconds: float) -> None:
        self.longest_wait = max(self.longest_wait or 0, seconds)

    def result(self) -> SweepResult:
        job = SweepJob(metadata=self.metadata, spec=self.spec, status=self.status)
        return SweepResult(sweep=job, trials=[to_record(trial, self.metadata) for trial in self.trials.values()])

    def _reset_plateau(self) -> None:
        patience = self.spec.limits.patience
        self.plateau = Plateau(patience.min_delta if patience else 0, self.spec.objective.sign)

    def _openings_left(self) -> Iterator[tuple[Parameters, ResumeSource | None]]:
        """The trials to resume and the initial parameters that have not had their turn."""
        wanted = self.spec.warm_start.resume_trials if self.spec.warm_start else []
        path = "spec.warmStart.resumeTrials"
        if self.next_index == 0 and (missing := [name for name in wanted if name not in self._resumed]):
            raise ManifestError((path, f"no parent has a trial called {missing[0]!r}"))
        resumed = {trial.resume_from.trial for trial in self.trials.values() if trial.resume_from}
        for name, (record, source) in self._resumed.items():
            try:
                if name not in resumed:
                    yield self.space.normalize(record.spec.parameters), source
            except ValueError as error:
                raise ManifestError((path, f"{name} lies outside this search space: {error}")) from None
        initial = [self.space.normalize(parameters) for parameters in self.spec.sampling.initial_parameters]
        earliest = islice(self.trials.values(), len(wanted) + len(initial))
        tried = {self.space.key(trial.parameters) for trial in earliest if not trial.resume_from}
        yield from ((parameters, None) for parameters in initial if self.space.key(parameters) not in tried)

    def _learn_from(self, parents: Sequence[Parent], seed: int) -> None:
        if self.spec.warm_start is None:
            return
        total, used, is_compared = sum(len(parent.trials) for parent in parents), 0, self.spec.warm_start.compare_curves
        for index, (record, run_length) in enumerate(trials_with_run_lengths(parents), -total):
            if record.metadata.name in self._resumed:
                used += 1
                continue
            trial = from_record(record, self.spec.objective, self._schedule)
            trial.index, trial.parent_run_length = index, run_length
            if self.judge and is_compared:
                self.judge.observe(trial)
            # What made a trial fail may be just what was fixed before this sweep.
            has_result = trial.intervals and trial.phase is not TrialPhase.FAILED
            if has_result and (fitted := in_space(trial.parameters, self.space, f"{seed}/{index}")):
                trial.parameters, used = fitted.parameters, used + 1
                self._proposals.add(trial, is_tried=fitted.is_exact and trial.phase is not TrialPhase.CANCELLED)
            if is_compared:
                self.shelve(trial)
            else:
                self._proposals.let_go(trial)
        self.status = self.status.model_copy(update={"parent_trials": ParentTrials(total=total, used=used)})
        if total and not used:
            self.warn(f"None of the parents' {total} trials has a score and lies in this search space.")

    def _restore(self, records: Iterable[SweepTrial]) -> None:
        for record in records:
            trial = from_record(record, self.spec.objective, self._schedule)
            trial.parameters = self.space.normalize(trial.parameters)
            if trial.resume_from and record.status.curve is None:
                self.reset_results(trial)
            elif origin := self.origin(trial.resume_from):
                trial.inherited_intervals = origin.status.intervals
            self._enter(trial)
            if trial.phase is TrialPhase.RUNNING and trial.reason:
                self.obstructed[trial.index] = trial
            self.shelve(trial)
        finished = (trial for trial in self.trials.values() if trial.phase.finished)
        self.finished = sorted(finished, key=lambda trial: trial.finish_order or 0)
        self.failed.sort(key=lambda trial: trial.finish_order or 0)

    def _enter(self, trial: Trial) -> None:
        self.trials[trial.index] = trial
        self.next_index = max(self.next_index, trial.index + 1)
        self._proposals.add(trial)
        self._file(trial)
        self._observe(trial)

    def _file(self, trial: Trial) -> None:
        self.counts[trial.phase] += 1
        if not trial.phase.finished:
            (self.paused if trial.phase is TrialPhase.PAUSED else self.live)[trial.index] = trial
        elif trial.phase is TrialPhase.CANCELLED:
            self.cancelled[trial.index] = trial
        elif trial.phase is TrialPhase.FAILED:
            self.failed.append(trial)

    def _observe(self, trial: Trial) -> None:
        self.leaderboard.observe(trial)
        self._proposals.observe(trial)
        self.arrivals.observe(trial)
        self.run_lengths.observe(trial)
        self.has_intervals |= trial.intervals > trial.inherited_intervals
        self.has_progress |= bool(trial.curve.tracks.get(self.spec.objective.progress_metric or ""))
        self.has_checks = self.has_checks or trial.has_check
        self.has_left_step_0 = self.has_left_step_0 or (trial.intervals > 1 and not trial.is_at_step_0)
        if trial.first_report_seconds is not None:
            self.note_wait(trial.first_report_seconds)
        if trial.phase is TrialPhase.SUCCEEDED:
            self.longest_closing = max(self.longest_closing, trial.closing_seconds or 0)
        if self.judge:
            self.judge.observe(trial)
