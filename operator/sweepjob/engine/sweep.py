"""A sweep's state: its trials, and the tallies that keep each decision cheap however many there are."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from sweepjob.api import names
from sweepjob.api.base import Parameters, to_timestamp
from sweepjob.api.errors import ManifestError
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import MAX_TRIALS, SweepSpec
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import ResumeSource, SweepTrial, TrialPhase, TrialStatus
from sweepjob.engine.leaderboard import Leaderboard
from sweepjob.engine.patience import Plateau
from sweepjob.engine.proposals import Draw, Proposals
from sweepjob.engine.records import from_record, to_record
from sweepjob.engine.series import OtherMetrics
from sweepjob.engine.trial import Attempt, Trial
from sweepjob.engine.warm_start import trials_to_resume, trials_with_run_lengths
from sweepjob.search.space import Space
from sweepjob.stopping import make_judge
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule


def with_seed(job: SweepJob) -> SweepJob:
    """Settles `status.seed`. A runner stores the status before its first trial."""
    seed = next(seed for seed in (job.status.seed, job.spec.sampling.seed, secrets.randbits(31)) if seed is not None)
    return job.model_copy(update={"status": job.status.model_copy(update={"seed": seed})})


class Sweep:
    """Built from the stored records alone, so that a runner can be restarted at any moment."""

    def __init__(self, job: SweepJob, records: Iterable[SweepTrial] = (), parents: Sequence[SweepResult] = ()) -> None:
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
        self.never_run: dict[int, Trial] = {}
        """Trials that the sweep's end cancelled before they had started."""
        self.slots: dict[int, Trial] = {}
        """Trials whose trainer has been asked for and is not known to be gone. A restarted runner refills it."""
        self.obstructed: dict[int, Trial] = {}
        """Live trials whose reason and message name something that holds them up."""
        self.unstored: dict[int, Trial] = {}
        """Trials that have changed. The runner takes them out as it stores them."""

        self.edit(job.spec)
        self._schedule = Schedule(self.spec.early_termination)
        self.judge = make_judge(self.spec, self._schedule, lambda: self.trials_left)
        self.leaderboard = Leaderboard(self.spec.objective)
        self._resumed = trials_to_resume(self.spec, parents)
        self._proposals = Proposals(self.space, self.spec.sampling.algorithm, job.status.seed, self._openings())
        self._learn_from(parents)
        self._restore(records)
        best, known = job.status.best_trial, {trial.name for trial in self.trials.values()}
        self.deleted_best = best if best and best.name not in known else None
        """The status still has the best trial's result when someone has deleted its record."""

    def edit(self, spec: SweepSpec) -> None:
        """Takes over an edited spec. The API server allows only edits that leave the tallies valid."""
        self.spec = spec
        self._reset_plateau()

    def reopen(self) -> list[Trial]:
        """Takes the trials that never ran out of the finished ones, for the caller to move."""
        trials = list(self.never_run.values())
        self.finished = [trial for trial in self.finished if trial.index not in self.never_run]
        self.never_run.clear()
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
    def trials_left(self) -> int:
        allowed = max(0, (self.spec.limits.max_total_trials or MAX_TRIALS) - self.next_index)
        available = 0 if self.exhausted else self._proposals.left(self.next_index)
        return allowed if available is None else min(allowed, available)

    def prepare_draw(self) -> Draw:
        return self._proposals.prepare(self.next_index)

    def add_trial(self, parameters: Parameters | None) -> Trial | None:
        """Makes a trial of a draw's result, and gives it a slot."""
        if parameters is None:
            self.exhausted = True
            return None
        index, resumed = self.next_index, list(self._resumed.values())
        trial = Trial(
            name=names.trial_name(self.metadata.name, self.metadata.uid or "", index),
            index=index,
            parameters=parameters,
            curve=Curve(self.spec.objective, self._schedule),
            resume_from=resumed[index][1] if index < len(resumed) else None,
        )
        self.reset_results(trial)
        self._enter(trial)
        self.occupy(trial)
        self.unstored[index] = trial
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
        trial.last_step = trial.attempt.resumed_after_step = status.bookkeeping.last_step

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

    def changed(self, trial: Trial) -> None:
        self.unstored[trial.index] = trial
        self._observe(trial)

    def result(self) -> SweepResult:
        job = SweepJob(metadata=self.metadata, spec=self.spec, status=self.status)
        return SweepResult(sweep=job, trials=[to_record(trial, self.metadata) for trial in self.trials.values()])

    def _reset_plateau(self) -> None:
        patience = self.spec.limits.patience
        self.plateau = Plateau(patience.min_delta if patience else 0, self.spec.objective.sign)

    def _openings(self) -> list[Parameters]:
        wanted = self.spec.warm_start.resume_trials if self.spec.warm_start else []
        path = "spec.warmStart.resumeTrials"
        if self.next_index == 0 and (missing := [name for name in wanted if name not in self._resumed]):
            raise ManifestError((path, f"no parent has a trial called {missing[0]!r}"))
        openings = []
        for name, (record, _) in self._resumed.items():
            try:
                openings.append(self.space.normalize(record.spec.parameters))
            except ValueError as error:
                raise ManifestError((path, f"{name} lies outside this search space: {error}")) from None
        return openings + [self.space.normalize(initial) for initial in self.spec.sampling.initial_parameters]

    def _learn_from(self, parents: Sequence[SweepResult]) -> None:
        compares = self.spec.warm_start is not None and self.spec.warm_start.compare_curves
        records = list(trials_with_run_lengths(parents))
        for index, (record, run_length) in enumerate(records, -len(records)):
            if record.metadata.name in self._resumed:
                continue
            trial = from_record(record, self.spec.objective, self._schedule)
            trial.index, trial.parent_run_length = index, run_length
            if self.judge and compares:
                self.judge.observe(trial)
            # Where the spaces differ, the model learns from the trials that lie in both.
            with suppress(ValueError):
                trial.parameters = self.space.normalize(trial.parameters)
                self._proposals.add(trial)

    def _restore(self, records: Iterable[SweepTrial]) -> None:
        for record in sorted(records, key=lambda record: record.spec.index):
            trial = from_record(record, self.spec.objective, self._schedule)
            trial.parameters = self.space.normalize(trial.parameters)
            if trial.resume_from and trial.attempt == Attempt() and record.status.curve is None:
                self.reset_results(trial)
            self._enter(trial)
            if trial.phase is TrialPhase.RUNNING and trial.reason:
                self.obstructed[trial.index] = trial
        finished = (trial for trial in self.trials.values() if trial.phase.finished)
        self.finished = sorted(finished, key=lambda trial: trial.finish_order or 0)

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
        elif trial.phase is TrialPhase.CANCELLED and trial.started_at is None:
            self.never_run[trial.index] = trial

    def _observe(self, trial: Trial) -> None:
        self.leaderboard.observe(trial)
        self._proposals.observe(trial)
        if self.judge:
            self.judge.observe(trial)
