"""A sweep's state: its trials, and the tallies that keep each decision cheap however many there are."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from sweepjob.api import names
from sweepjob.api.base import Parameters, to_timestamp
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import MAX_TRIALS, SweepSpec
from sweepjob.api.sweep import ParentTrials, SpaceRevision, SweepJob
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
from sweepjob.search.fitting import Fit, digest, fit, nearest_point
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
        self._seed = job.status.seed
        self.active_seconds = job.status.active_seconds
        self.active_since = to_timestamp(job.status.active_since)
        self.next_index = job.status.trials.total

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

        self.longest_wait: float | None = None
        """The most seconds that any trial took to make a report."""
        self.watched_since: float | None = None
        self.throughput = Throughput(job.status.workers.trials_each if job.status.workers else 1)
        self.starts = Starts()

        self.edit(job.spec)
        self.leaderboard = Leaderboard(self.spec.objective)
        self._schedule = Schedule(self.spec.early_termination)
        if self.next_index == 0:
            check_files_came_along(self.spec, parents)
        self._resumed = trials_to_resume(self.spec, parents)
        self._inherited: list[Trial] = []
        """The parents' trials that no trial of this sweep continues."""
        self._clear_tallies()
        self._inherit(parents)
        self._restore(records)
        self._plan_draws()
        best, known = job.status.best_trial, {trial.name for trial in self.trials.values()}
        self.deleted_best = best if best and best.name not in known else None
        """The status still has the best trial's result when someone has deleted its record."""

    def edit(self, spec: SweepSpec) -> None:
        """Takes over an edited spec. What follows for the trials and the tallies is up to `revisions`."""
        self.spec, self.is_edited = spec, True
        self.capacity = spec.concurrency
        """How many trials there is room for at the moment."""
        self._reset_plateau()

    def reckon(self) -> Iterator[None]:
        """Works the tallies out afresh, as a restart would, since policies and samplers cannot unlearn a result.

        It yields after each trial. Events may come in between, but nothing may be decided until it has ended.
        """
        self._clear_tallies()
        for trial in self.live.values():
            self._observe(trial)
        for trial in self._inherited:
            self._learn_from(trial)
            yield
        for trial in self.trials.values():
            self._tally(trial)
            yield
        self._plan_draws()

    def reopen(self) -> list[Trial]:
        """Takes the cancelled trials out of the finished ones, for the caller to move."""
        self.take_back(trials := list(self.cancelled.values()))
        return trials

    def take_back(self, trials: Sequence[Trial]) -> None:
        """Takes trials out of the finished ones, for the caller to move."""
        taken = set(trials)
        self.finished = [trial for trial in self.finished if trial not in taken]
        self.failed = [trial for trial in self.failed if trial not in taken]
        self._reset_plateau()
        for trial in trials:
            self.cancelled.pop(trial.index, None)
            trial.finished_at = trial.finish_order = trial.sweep_score = None

    def parameters_of(self, trial: Trial) -> Parameters:
        """What its trainer is given."""
        earlier = self.spec.sampling.earlier_values
        return fit(self.space, trial.parameters, earlier).parameters if earlier else trial.parameters

    def objection_to(self, trial: Trial) -> str | None:
        """Why an edit of the search space keeps the trial from being started."""
        if (inexact := self.strays.get(trial.index)) is None:
            return None
        objection = inexact.objection(self.spec.trial.template)
        return objection or (None if trial.has_run else f"it was drawn before {inexact.missing[0]} was added")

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
    def trials_charged(self) -> int:
        return self.next_index - len(self._void)

    @property
    def trials_allowed(self) -> int:
        """How many more the limit has room for."""
        unspent = (self.spec.limits.max_total_trials or MAX_TRIALS) - self.trials_charged
        return max(0, min(unspent, MAX_TRIALS - self.next_index))

    @property
    def trials_left(self) -> int:
        allowed, available = self.trials_allowed, 0 if self.exhausted else self._proposals.left
        return allowed if available is None else min(allowed, available + len(self._openings))

    def prepare_draw(self) -> Draw:
        if self._openings:
            parameters, _ = self._openings[0]
            return lambda: parameters
        return self._proposals.prepare(self._drawn_before)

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
            trial.retry_mark = self.spec.retry.mark(trial.index, phase, reason) if self.spec.retry else 0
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

    def _clear_tallies(self) -> None:
        self.reckoned = spec = self.spec
        """The spec that the tallies are for."""
        self.space, self.exhausted = Space(spec.search_space), False
        self.strays: dict[int, Fit] = {}
        """Trials whose parameters are no set of the search space, as it has been edited since."""
        self._void: set[int] = set()
        self._parents_used = len(self._resumed)
        self.code_versions: set[str | None] = set()
        self.has_intervals = self.has_progress = self.has_checks = self.has_left_step_0 = False
        """Whether any trial has reported the primary metric, the progress metric, a check, or a later report."""
        self.longest_closing = 0.0
        """The most seconds that a successful trial ran on after its last report."""
        self.arrivals = Arrivals(self.space)
        self.run_lengths = RunLengths()
        self.judge = make_judge(spec, self._schedule, lambda: self.trials_left)
        self._proposals = Proposals(self.space, spec.sampling.algorithm, self._seed, self.judge)

    def _plan_draws(self) -> None:
        """Once all trials have been tallied."""
        self._openings = deque(self._openings_left())
        self._proposals.reserve(parameters for parameters, _ in self._openings)
        revision, present = self.status.search_space, digest(self.reckoned.search_space)
        if revision is None or revision.digest != present:
            openings = len(self.spec.sampling.initial_parameters) + len(self._resumed)
            revision = SpaceRevision(digest=present, drawn_before=max(0, self.next_index - openings))
        self._drawn_before = revision.drawn_before
        total, used = len(self._inherited) + len(self._resumed), self._parents_used
        parents = ParentTrials(total=total, used=used) if self.spec.warm_start else None
        self.status = self.status.model_copy(update={"search_space": revision, "parent_trials": parents})
        if total and not used:
            self.warn(f"None of the parents' {total} trials has a score and lies in this search space.")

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
                if self.next_index == 0:
                    raise ManifestError((path, f"{name} lies outside this search space: {error}")) from None
                self.warn(f"{name} is not resumed, as it lies outside the search space: {error}")
        initial = [self.space.normalize(parameters) for parameters in self.reckoned.sampling.initial_parameters]
        own = (trial for trial in self.trials.values() if not (trial.resume_from or trial.is_void))
        tried = {self.space.key(self.parameters_of(trial)) for trial in own} if initial else set()
        yield from ((parameters, None) for parameters in initial if self.space.key(parameters) not in tried)

    def _inherit(self, parents: Sequence[Parent]) -> None:
        total = sum(len(parent.trials) for parent in parents)
        for index, (record, run_length) in enumerate(trials_with_run_lengths(parents), -total):
            if record.metadata.name not in self._resumed:
                trial = from_record(record, self.spec.objective, self._schedule)
                trial.index, trial.parent_run_length = index, run_length
                self._inherited.append(trial)
                self._learn_from(trial)
                self.shelve(trial)

    def _learn_from(self, inherited: Trial) -> None:
        if self.judge and self.spec.warm_start and self.spec.warm_start.compare_curves:
            self.judge.observe(inherited)
        # What made a trial fail may be just what was fixed before this sweep.
        has_result = inherited.intervals and inherited.phase is not TrialPhase.FAILED
        if has_result and (fitted := in_space(inherited.parameters, self.space, f"{self._seed}/{inherited.index}")):
            self._parents_used += 1
            is_same = fitted.parameters == inherited.parameters
            self._proposals.learn_from(inherited, inherited.parameters if is_same else fitted.parameters)
            if fitted.is_exact and inherited.phase is not TrialPhase.CANCELLED:
                self._proposals.reserve([fitted.parameters])

    def _restore(self, records: Iterable[SweepTrial]) -> None:
        for record in records:
            trial = from_record(record, self.spec.objective, self._schedule)
            trial.parameters = fit(self.space, trial.parameters).parameters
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
        self._file(trial)
        self._tally(trial)

    def _tally(self, trial: Trial) -> None:
        fitted = fit(self.space, trial.parameters, self.spec.sampling.earlier_values)
        if not fitted.is_exact:
            self.strays[trial.index] = fitted
            if point := nearest_point(self.space, fitted, f"{self._seed}/{trial.index}"):
                self._proposals.learn_from(trial, trial.parameters, point)
        elif not trial.is_void:
            self._proposals.reserve([fitted.parameters])
            is_same = fitted.parameters == trial.parameters
            self._proposals.learn_from(trial, trial.parameters if is_same else fitted.parameters)
        self._observe(trial)

    def _file(self, trial: Trial) -> None:
        self.counts[trial.phase] += 1
        if not trial.phase.finished:
            (self.paused if trial.phase is TrialPhase.PAUSED else self.live)[trial.index] = trial
        elif trial.phase is TrialPhase.CANCELLED and trial.reason != TrialReason.OUTSIDE_SEARCH_SPACE:
            self.cancelled[trial.index] = trial
        elif trial.phase is TrialPhase.FAILED:
            self.failed.append(trial)

    def _observe(self, trial: Trial) -> None:
        (self._void.add if trial.is_void else self._void.discard)(trial.index)
        if trial.started_at is not None:
            self.code_versions.add(trial.code_version)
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
