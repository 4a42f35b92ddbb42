"""The one loop that runs a sweep, whatever runs its trainers and whatever stores its records."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

from sweepjob.api.base import Parameters
from sweepjob.api.names import folder_name
from sweepjob.api.ranking import Standing
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import ResumeSource, SweepTrial, TrialPhase
from sweepjob.engine import attempts, revisions, silence
from sweepjob.engine.channel import Handout
from sweepjob.engine.events import Noted
from sweepjob.engine.executor import Executor, Found
from sweepjob.engine.journal import Entry, Journal
from sweepjob.engine.planner import Plan, advance
from sweepjob.engine.proposals import Draw
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial
from sweepjob.engine.warm_start import Parent
from sweepjob.stopping.shelving import Shelf


def with_seed(job: SweepJob) -> SweepJob:
    """Settles `status.seed`. A host stores the status before its first trial."""
    seed = next(seed for seed in (job.status.seed, job.spec.sampling.seed, secrets.randbits(31)) if seed is not None)
    return job.model_copy(update={"status": job.status.model_copy(update={"seed": seed})})


class Drawing(Protocol):
    """A future for a new trial's parameters."""

    def done(self) -> bool: ...

    def result(self) -> Parameters | None: ...


class Drawn(NamedTuple):
    parameters: Parameters | None

    def done(self) -> bool:
        return True

    def result(self) -> Parameters | None:
        return self.parameters


class Host(NamedTuple):
    """All that the engine has of the world."""

    executor: Executor
    clock: Callable[[], float]
    journal: Journal | None = None
    """With none, nothing is stored and no action waits."""
    wake: Callable[[], None] = lambda: None
    """Asks for a `step` soon."""
    draw: Callable[[Draw], Drawing] = lambda draw: Drawn(draw())
    """Fitting a model takes a while. A host that does so in a thread calls for a `step` when it is done."""
    shelf: Shelf | None = None
    """Where the bulk of finished trials goes. With none, it stays in memory."""
    trials_per_step: int | None = None
    """After some edits all trials are gone through again. This many at a time, a step never takes long."""


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    index: int
    reason: str | None
    intervals: int
    running_seconds: float


class Custody(NamedTuple):
    """Who may write a trial's files."""

    folder: str
    attempt: int
    place: str | None
    is_first: bool
    """No trainer has run before this one, so that there is no checkpoint."""
    has_files: bool
    is_saving: bool


class Driver:
    """Is built from the stored records alone, so it can be restarted at any moment. Raises ManifestError.

    The job's `status.seed` is settled, and the records are in the order of their indices.
    """

    def __init__(
        self, host: Host, job: SweepJob, records: Iterable[SweepTrial] = (), parents: Sequence[Parent] = ()
    ) -> None:
        self._host = host
        self._sweep = Sweep(job, records, parents, host.shelf)
        self._plan = Plan()
        self._entries = {index: self._new_entry(trial, exists=True) for index, trial in self._sweep.trials.items()}
        self._uncreated: set[int] = set()
        self._handouts: dict[int, Handout] = {}
        self._drawing: Drawing | None = None
        self._revision: Iterator[None] | None = None
        self._has_acted = False
        self.first_status = self._sweep.status
        """Holds the seed and the parents. A host stores it before the first step."""
        self.wake_at: float | None = None
        """When the next `step` is due, even if nothing happens."""

    def recover(self, stopped_at: float) -> None:
        """Finds out what survived a restart. The trainers that did not are taken to have ended at `stopped_at`."""
        sweep = self._sweep
        for trial in sweep.trials.values():
            handout = Handout(sweep, trial, self._host.clock, self._host.wake)
            found = self._host.executor.recover(handout.attempt, handout, is_live=trial.index in sweep.live)
            if found is not Found.RUNNING:
                attempts.lost(sweep, trial, stopped_at)
            if found is not Found.NOTHING:
                trial.unshelve()
                trial.curve.unshelve()
                self._handouts[trial.index], sweep.slots[trial.index] = handout, trial
                trial.attempt.launched = found is Found.RUNNING and trial.index in sweep.live
                self._act(trial)

    def step(self, *, has_all_reports: bool = True) -> bool:
        """Decides, has the decisions stored, and acts on those that are. True if it did act.

        While a restarted executor is still telling old reports, nothing is decided that those could change.
        """
        now, self._has_acted = self._host.clock(), False
        if not self._revise(now):
            self._plan = Plan()
            self._host.wake()
            return True
        self._measure_room()
        self._plan = plan = advance(self._sweep, now, has_all_reports=has_all_reports)
        added = self._add_trials(plan.new_trials)
        self._note_changes()
        gone = [self._sweep.trials[index] for index, handout in self._handouts.items() if handout.is_gone]
        for trial in (*gone, *plan.start, *added):
            self._act(trial)
        self._host.executor.expect(
            min(self._sweep.spec.concurrency, len(self._sweep.slots) + plan.upcoming - len(added))
        )
        self.wake_at = min(filter(None, (plan.wake_at, *self._listen(now))), default=None)
        return self._has_acted

    def settle(self) -> None:
        """Steps until nothing is left to do at this moment, for an executor that answers at once."""
        while self.step():
            pass

    def edit(self, job: SweepJob) -> None:
        """The search space has passed `check_search`."""
        if not job.spec.searches_like(self._sweep.spec):
            self._drawing = None
        self._sweep.metadata = job.metadata
        self._sweep.edit(job.spec)

    def request_stop(self, index: int) -> None:
        trial = self._sweep.trials[index]
        if not (trial.stop_requested or trial.phase.finished):
            trial.stop_requested = True
            self._sweep.changed(trial)

    def rest(self, now: float) -> None:
        """No trainer is left, and no time counts toward `limits.timeout` until the next step."""
        for trial in [*self._sweep.live.values(), *self._sweep.paused.values()]:
            attempts.lost(self._sweep, trial, now)
            trial.attempt.launched = False
        self._sweep.stop_clock(now)
        self._note_changes()

    def status(self) -> SweepStatus:
        """As of the last step. It counts no trial that has yet to get a record."""
        status = summarize(self._sweep, self._plan.ending, self._host.executor.workforce(), self._host.clock())
        if not self._uncreated:
            return status
        trials = status.trials.model_copy(update={"total": status.trials.total - len(self._uncreated)})
        return status.model_copy(update={"trials": trials})

    def result(self) -> SweepResult:
        self.status()
        return self._sweep.result()

    def entry(self, index: int) -> Entry | None:
        return self._entries.get(index)

    def standing(self, index: int) -> Standing | None:
        """As stored, since files are removed on the strength of it. Until then a trial counts as running."""
        if (trial := self._sweep.trials.get(index)) is None:
            return None
        is_stored = not self._host.journal or self._entries[index].allows_action
        spec = self._sweep.spec
        if spec.trial.resumes and index in self._sweep.cancelled and not spec.cancel:
            return Standing(TrialPhase.PAUSED, trial.score, index)  # Raising the limit would resume it.
        return Standing(trial.phase if is_stored else TrialPhase.RUNNING, trial.score, index)

    def custody(self, index: int) -> Custody | None:
        if (trial := self._sweep.trials.get(index)) is None:
            return None
        folder, attempt = folder_name(trial.name, trial.discarded_attempts), trial.attempt
        is_first = attempt.number == trial.discarded_attempts + 1 and not trial.intervals
        return Custody(folder, attempt.number, attempt.place, is_first, trial.outputs is not None, trial.is_saving)

    def note(self, index: int, event: Noted) -> None:
        """For news that may come after the attempt has gone."""
        attempts.noted(self._sweep, self._sweep.trials[index], event)
        self._host.wake()

    def summaries(self) -> Iterator[Summary]:
        for trial in self._sweep.trials.values():
            yield Summary(trial.name, trial.index, trial.reason, trial.intervals, trial.running_seconds)

    @property
    def resume_sources(self) -> list[ResumeSource]:
        """The trials of earlier sweeps whose files an attempt may be given."""
        return self._sweep.resume_sources

    def _revise(self, now: float) -> bool:
        """False while there is more to do about an edit."""
        if self._revision or self._sweep.is_edited:
            self._revision = self._revision or revisions.revise(self._sweep, now)
            most = self._host.trials_per_step
            if len(list(islice(self._revision, most))) != most:
                self._revision = None
        return self._revision is None

    def _measure_room(self) -> None:
        sweep, workers = self._sweep, self._sweep.spec.workers
        if (room := self._host.executor.capacity(sweep.trials_each)) is None:
            room = workers.count * sweep.trials_each if workers else sweep.spec.concurrency
        sweep.capacity = min(room, sweep.spec.concurrency)

    def _new_entry(self, trial: Trial, *, exists: bool) -> Entry:
        return Entry(self._sweep, trial, self._on_entry_change, exists=exists)

    def _add_trials(self, count: int) -> list[Trial]:
        added: list[Trial] = []
        journal = self._host.journal
        while len(added) < count and not (journal and len(self._uncreated) >= journal.most_uncreated):
            self._drawing = self._drawing or self._host.draw(self._sweep.prepare_draw())
            if not self._drawing.done():
                break
            drawing, self._drawing, self._has_acted = self._drawing, None, True
            if (trial := self._sweep.add_trial(drawing.result())) is None:
                self._host.wake()
                break
            added.append(trial)
            if journal:
                self._entries[trial.index] = entry = self._new_entry(trial, exists=False)
                self._uncreated.add(trial.index)
                journal.note(entry)
        return added

    def _note_changes(self) -> None:
        changes = self._sweep.changes
        while changes:
            trial = changes.pop(next(iter(changes)))
            if journal := self._host.journal:
                self._entries[trial.index].version += 1
                journal.note(self._entries[trial.index])
            self._act(trial)

    def _on_entry_change(self, trial: Trial) -> None:
        if self._entries[trial.index].exists:
            self._uncreated.discard(trial.index)
        self._act(trial)
        self._host.wake()

    def _act(self, trial: Trial) -> None:
        """Brings the executor into line with the trial's record."""
        sweep, executor, handout = self._sweep, self._host.executor, self._handouts.get(trial.index)
        if self._host.journal and not self._entries[trial.index].allows_action:
            return
        is_wanted = trial.attempt.launched and trial.index in sweep.live
        if handout and is_wanted and handout.is_current and not handout.is_halted:
            return
        if handout and not handout.is_halted:
            handout.is_halted = self._has_acted = True
            executor.halt(handout.attempt, is_pause=trial.phase is TrialPhase.PAUSED)
        if is_wanted:
            self._handouts[trial.index] = handout = Handout(sweep, trial, self._host.clock, self._host.wake)
            self._has_acted, trial.attempt.asked_at = True, self._host.clock()
            executor.start(handout.attempt, handout)
        elif handout is None or handout.is_gone:
            self._has_acted |= trial.index in sweep.slots
            attempts.release(sweep, trial, self._host.clock())
            if self._handouts.pop(trial.index, None):
                sweep.shelve(trial)

    def _listen(self, now: float) -> Iterator[float]:
        """Has the logs of quiet trainers looked at, and gives the times at which the others' are due."""
        sweep = self._sweep
        for trial in list(sweep.live.values()):
            handout = self._handouts.get(trial.index)
            if handout is None or handout.is_looking or (due := silence.next_look(sweep, trial)) is None:
                continue
            if due > now:
                yield due
            else:
                handout.is_looking = True
                self._host.executor.look(handout.attempt, with_text=sweep.needs_printed_metrics)
