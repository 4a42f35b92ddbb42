"""Brings a stored sweep into the engine, and puts it away again when nothing runs it."""

import time
from collections.abc import Sequence

from sweepjob.api.reasons import SweepReason
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepPhase
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import attempts
from sweepjob.engine.endings import Ending
from sweepjob.engine.planner import advance
from sweepjob.engine.records import to_record
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.warm_start import choose_parents
from sweepjob.local.store import Store


def parents_of(job: SweepJob, store: Store) -> Sequence[SweepResult]:
    """A project's folder plays the part of the namespace."""
    if job.spec.warm_start is None:
        return []
    chosen = choose_parents(job, (other.sweep() for other in Store.all_in(store.project)))
    return [Store(store.project, parent.metadata.name).result() for parent in chosen]


def restore(store: Store) -> Sweep:
    """If the last run was killed, its trials and its clock stop where it last saved."""
    stored = store.result()
    sweep = Sweep(stored.sweep, stored.trials, parents_of(stored.sweep, store))
    cut_short(sweep, store.saved_at())
    take_stops(sweep, store)
    return sweep


def take_stops(sweep: Sweep, store: Store) -> None:
    for trial in (sweep.trials[index] for index in store.stops()):
        if not (trial.stop_requested or trial.phase.finished):
            trial.stop_requested = True
            sweep.changed(trial)


def cut_short(sweep: Sweep, now: float) -> None:
    """No trainer is left. The trials that were running will run again, at no charge."""
    for trial in [*sweep.live.values(), *sweep.paused.values()]:
        trial.stop_clock(now)
        if trial.phase is TrialPhase.RUNNING:
            attempts.requeue(sweep, trial, now, SweepReason.INTERRUPTED, "The run was interrupted.")
    sweep.slots.clear()
    sweep.stop_clock(now)


def park(sweep: Sweep, ending: Ending | None, now: float) -> None:
    """Gives the sweep the status that it keeps until it is run again."""
    cut_short(sweep, now)
    if not summarize(sweep, ending, now).phase.finished:
        message = "No process is running this sweep. Run it again to continue."
        standing = {"phase": SweepPhase.SUSPENDED, "reason": SweepReason.INTERRUPTED, "message": message}
        sweep.status = sweep.status.model_copy(update=standing)


def save(sweep: Sweep, store: Store, now: float) -> None:
    store.save(sweep.status, [to_record(trial, sweep.metadata) for trial in sweep.unstored.values()], now)
    sweep.unstored.clear()


def settle(store: Store) -> None:
    """Carries out a cancellation or a stop while no process is running the sweep."""
    sweep, now = restore(store), time.time()
    park(sweep, advance(sweep, now).ending, now)
    save(sweep, store, now)
