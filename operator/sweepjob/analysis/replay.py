"""What other early termination policies would have made of a finished sweep."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from sweepjob.analysis.compute import assign_slots
from sweepjob.analysis.playback import OUTLIVED, Recording, play
from sweepjob.api.base import Json, Model
from sweepjob.api.policies import AdaptivePolicy, AshaPolicy, BanditPolicy, MedianPolicy, Policy, TruncationPolicy
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.trial import SweepTrial
from sweepjob.engine.driver import Driver
from sweepjob.engine.savings import FullRun, full_run, seconds_saved, typical_run
from sweepjob.errors import SweepError
from sweepjob.stopping.schedule import DENSE_INTERVALS, Schedule


class Outcome(Model):
    """What one policy does to the sweep's trials."""

    policy: Policy | None
    stopped: int
    """How many trials it stops."""
    least_seconds_saved: float
    """The running time that it saves if every trial in `unknown` runs to its end."""
    most_seconds_saved: float
    """The running time that it saves if each of them is stopped at its next report."""
    winner: Literal["kept", "lost"]
    """Whether it still finds the sweep's best score."""
    best_score: float | None
    winner_stopped_at: int | None = None
    """The interval at which it stops the winner, if that loses it."""
    unknown: list[str] = Field(default_factory=list)
    """The trials that it lets run past the point where the real sweep stopped them."""


class Replay(Model):
    sweep: str
    winner: str
    """The sweep's best trial."""
    full_seconds: float
    """The running time of all trials with no policy. An estimate, if the sweep stopped some."""
    actual: Outcome
    outcomes: list[Outcome]
    notes: list[str]
    """Where the records limit what can be said."""


def replay(result: SweepResult, policies: Sequence[Policy] = ()) -> Replay:
    """Runs the recorded curves through each of `policies`, or through a typical setting of every type."""
    job, winner = result.sweep, result.best_trial
    name, spec = job.metadata.name, job.spec
    if not job.status.phase.finished or job.status.completion_time is None:
        raise SweepError(f"the sweep {name!r} has not ended: replay it after `sweepjob wait {name}`")
    if winner is None:
        raise SweepError(f"the sweep {name!r} has no curves to replay: no trial reported a finite score")

    started = [trial for trial in result.trials if trial.status.start_time]
    statuses = [trial.status for trial in started]
    # Where every trial was stopped, the longest stands for one that ran to its end.
    full = full_run(statuses) or typical_run([max(statuses, key=lambda status: status.intervals)])
    saved = sum(seconds_saved(status, full) for status in statuses)
    schedule = Schedule(spec.early_termination)
    recordings = [Recording(trial, spec.objective, schedule, full) for trial in started]
    # The cluster may have had room for fewer trials than the limit allowed.
    stints = assign_slots(result.trials, job.status.completion_time).values()
    slots = min(spec.concurrency, 1 + max((stint.slot for each in stints for stint in each), default=0))

    return Replay(
        sweep=name,
        winner=winner.metadata.name,
        full_seconds=saved + sum(status.running_seconds for status in statuses),
        actual=Outcome(
            policy=spec.early_termination,
            stopped=sum(recording.is_cut_short for recording in recordings),
            least_seconds_saved=saved,
            most_seconds_saved=saved,
            winner="kept",
            best_score=winner.status.score,
        ),
        outcomes=[
            _assess(policy, play(result, recordings, policy, slots), recordings, winner, full)
            for policy in policies or typical_policies(full.intervals, spec.early_termination)
        ],
        notes=_notes(result),
    )


def typical_policies(length: float, own: Policy | None = None) -> list[Policy]:
    """One or two settings of each type, judging when the sweep's `own` policy did, or else after a tenth of a trial.

    Those that judge later than the sweep did would outlive every curve that it stopped.
    """
    timing: dict[str, Json] = {"delay_evaluation": max(1, round(length / 10))}
    if own and not isinstance(own, AdaptivePolicy):
        timing = own.model_dump(include={"delay_evaluation", "evaluation_interval"})
    return [
        BanditPolicy(slack_factor=0.2, **timing),
        BanditPolicy(slack_factor=0.05, **timing),
        MedianPolicy(**timing),
        TruncationPolicy(truncation_percentage=20, **timing),
        TruncationPolicy(truncation_percentage=50, **timing),
        AshaPolicy(**timing),
        AdaptivePolicy(),
    ]


def _assess(
    policy: Policy, played: Driver, recordings: Sequence[Recording], winner: SweepTrial, full: FullRun
) -> Outcome:
    least = most = 0.0
    unknown, winner_stopped_at = [], None
    for trial, recording in zip(played.summaries(), recordings, strict=True):
        record = recording.record
        beyond_record = seconds_saved(record.status, full)
        saved = record.status.running_seconds + beyond_record - trial.running_seconds
        if trial.reason == OUTLIVED:
            unknown.append(record.metadata.name)
        least += saved - max(0.0, beyond_record - recording.pace.interval) * (trial.reason == OUTLIVED)
        most += saved
        if record is winner and trial.reason == TrialReason.EARLY_TERMINATED:
            winner_stopped_at = trial.intervals

    best = played.status().best_trial
    is_kept = best is not None and best.score == winner.status.score
    return Outcome(
        policy=policy,
        stopped=sum(trial.reason == TrialReason.EARLY_TERMINATED for trial in played.summaries()),
        least_seconds_saved=round(least, 3),
        most_seconds_saved=round(most, 3),
        winner="kept" if is_kept else "lost",
        best_score=best and best.score,
        winner_stopped_at=None if is_kept else winner_stopped_at,
        unknown=unknown,
    )


def _notes(result: SweepResult) -> list[str]:
    spec, notes = result.sweep.spec, []
    if spec.sampling.algorithm == "bayesian":
        notes.append("The trials are the recorded ones. Under another policy, the sampler would have chosen others.")
    if any(trial.status.intervals > DENSE_INTERVALS for trial in result.trials):
        notes.append(f"Past interval {DENSE_INTERVALS} curves are thinned, and the last recorded point fills a gap.")
    if spec.warm_start and spec.warm_start.compare_curves:
        notes.append("Trials are compared with each other only, not with those of the warm start's parents.")
    return notes
