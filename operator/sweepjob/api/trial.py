"""The SweepTrial resource: one trial's durable record, which outlives its Job."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from sweepjob.api.base import Model, Parameters
from sweepjob.api.meta import Metadata


class TrialPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    PAUSED = "Paused"
    SUCCEEDED = "Succeeded"
    STOPPED = "Stopped"
    FAILED = "Failed"
    CANCELLED = "Cancelled"

    @property
    def finished(self) -> bool:
        return self not in (TrialPhase.PENDING, TrialPhase.RUNNING, TrialPhase.PAUSED)


class ResumeSource(Model):
    """The trial of an earlier sweep that this one continues."""

    trial: str
    """Its name."""
    outputs: str | None = None
    """Its output folder."""
    claim_name: str | None = None
    """The volume claim that holds the folder."""


class TrialSpec(Model):
    """Which point of the search space the trial tries."""

    index: int = Field(ge=0)
    """The trial's number within its sweep, from 0."""
    parameters: Parameters
    """The trial's hyperparameters."""
    resume_from: ResumeSource | None = None
    """The trial of an earlier sweep that this one continues."""
    stop: bool = False
    """Set this to stop the trial by hand. It is the only field that can be edited."""


class TrackRecord(Model):
    """How far training had got at the curve's intervals, by one measure."""

    name: str
    """`step`, `epoch`, `fold` or the `progressMetric`."""
    since: int = 0
    """The first interval that came with a value."""
    intervals: list[int] = Field(default_factory=list)
    """Intervals, thinned."""
    progress: list[float] = Field(default_factory=list)
    """The value at each of those."""
    offset: float = 0
    """What is added to the values of a resumed attempt that counts afresh."""
    upcoming: float | None = None
    """A value that was reported ahead of its interval."""


class FoldsRecord(Model):
    """The folds of a trial under `scoreBy: folds`. A null stands for a fold with no finite value."""

    starts: list[int] = Field(default_factory=list)
    """The interval at which each fold after the first began."""
    bests: list[float | None] = Field(default_factory=list)
    """Each fold's best value."""


class CurveRecord(Model):
    """The primary metric's history. A null stands for NaN or infinity."""

    values: list[float | None] = Field(default_factory=list)
    """The first 200 reports."""
    checkpoints: list[list[float | None]] = Field(default_factory=list)
    """Later reports, thinned, each as `[interval, value, best so far, mean so far]`. The last is always kept."""
    best_interval: int | None = None
    """Which report was the best, counted from 1."""
    finite: int = 0
    """How many reports were finite."""
    gap: int | None = None
    """How many reports in a row, up to the last, were not."""
    longest_gap: int | None = None
    """The longest such run that a finite value has ended."""
    folds: FoldsRecord | None = None
    """The folds, under `scoreBy: folds`."""
    tracks: list[TrackRecord] | None = None
    """How far training had got at each interval."""


class MetricRecord(Model):
    """A metric other than the primary one. A null stands for NaN or infinity."""

    name: str
    """The metric's name."""
    count: int
    """How often it was reported."""
    last: float | None = None
    """Its last value."""
    min: float | None = None
    """Its lowest value."""
    max: float | None = None
    """Its highest value."""
    stride: int = 1
    """`values` holds reports number `stride`, 2 x `stride`, and so on."""
    values: list[float | None] = Field(default_factory=list)
    """Its history, thinned and rounded to six digits."""
    step: float | None = None
    """The step of its last value."""
    with_score: bool | None = None
    """It was reported with the value that is the trial's score."""
    at_score: float | None = None
    """Its value there."""

    @property
    def value(self) -> float | None:
        """The one to show beside the trial's score."""
        return self.at_score if self.with_score else self.last


class Verdict(Model):
    """Why the early termination policy stopped or paused the trial."""

    policy: str
    """The policy's type."""
    interval: int
    """The interval at which the trial was judged."""
    value: float | None = None
    """The trial's value there. Unset if it had no finite one."""
    threshold: float | None = None
    """The value that it needed."""
    progress_metric: str | None = None
    """What trials were compared by, if they report at different rates."""
    progress: float | None = None
    """The value of that at which the trial was judged."""

    @property
    def position(self) -> str | None:
        """Such as `epoch 3`. None if trials were compared by their intervals."""
        return None if self.progress is None else f"{self.progress_metric} {self.progress:g}"


class Span(Model):
    """A stretch of time in which the trainer ran."""

    start: datetime
    """When the trainer started."""
    end: datetime | None = None
    """When it ended."""


class Sharing(Model):
    """How the current attempt shares its worker."""

    trials: int
    """How many trials run there, this one included."""
    most_trials: int
    """The most that ever did."""
    since: float
    """When that number last changed, in seconds since 1970."""
    own_seconds: float = 0
    """The attempt's share of the worker's time until then."""


class Bookkeeping(Model):
    """What lets a restarted operator carry on exactly where it left off."""

    reports: int = 0
    """How many of this attempt's reports the record includes."""
    pod_uid: str | None = None
    """The one pod whose reports count for this attempt."""
    log_position: str | None = None
    """For the `stdout` source, how far this attempt's log has been read."""
    last_step: float | None = None
    """The last explicit step reported with the primary metric."""
    resumed_after_step: float | None = None
    """This attempt's reports up to this step repeat an earlier attempt's, and are dropped."""
    is_joining: bool | None = None
    """This attempt continues a curve, and has yet to show where."""
    repeats: int | None = None
    """How many more of this attempt's intervals repeat an earlier attempt's."""
    inherited_intervals: int | None = None
    """How many intervals came from the trial of an earlier sweep that this one continues."""
    furthest: int | None = None
    """The most intervals that the trial had when an attempt was interrupted."""
    setbacks: int | None = None
    """The weight of the interruptions since it last got further."""
    logged: dict[str, str] | None = None
    """What the script logged to MLflow under the names of its parameters."""
    sharing: Sharing | None = None
    """How the current attempt shares its worker."""
    room: int | None = None
    """The most trials, this one included, that may be in its worker. It ran out of memory with more."""
    first_report_seconds: float | None = None
    """How long the latest attempt ran before its first report."""
    closing_seconds: float | None = None
    """How long it ran on after its last report."""
    spared_for: str | None = None
    """Why the sweep is ending, if it lets this trial run on as its best."""
    finish_order: int | None = None
    """How many of the sweep's trials finished before this one."""
    sweep_score: float | None = None
    """The sweep's best score when this trial finished."""
    is_saving: bool | None = None
    """It has begun to send files, and its last ones have not arrived."""
    retry_mark: int | None = None
    """Where the sweep's `retry` stood when this trial finished."""
    outlasts: str | None = None
    """Why the sweep had ended when this trial was retried. That ending lets it run."""


class TrialStatus(Model):
    """The trial's progress and results."""

    phase: TrialPhase = TrialPhase.PENDING
    """Where the trial stands."""
    reason: str | None = None
    """Why it is in that phase, in one word."""
    message: str | None = None
    """Why it is in that phase, in a sentence."""
    score: float | None = None
    """The primary metric's best value, its last or the mean of the folds' best, as `objective.scoreBy` says."""
    intervals: int = 0
    """How often the primary metric was reported."""
    summary: str | None = None
    """The parameters in one short line."""
    curve: CurveRecord | None = None
    """The primary metric's history."""
    metrics: list[MetricRecord] | None = None
    """The other metrics that the trial reported."""
    verdict: Verdict | None = None
    """Why the early termination policy stopped or paused the trial."""
    warnings: list[str] | None = None
    """Reports that were refused or lost, and other things worth a look."""
    attempt: int = 1
    """The number of the current or last attempt, from 1."""
    discarded_attempts: int | None = None
    """How many attempts came before the trial was last retried. Their results no longer count."""
    discarded_seconds: float | None = None
    """What those attempts cost. It is no part of `runningSeconds`."""
    code_version: str | None = None
    """Names the code that the last attempt ran: its files or image, its command and its variables."""
    failures: int = 0
    """How many attempts failed. Evictions do not count."""
    exit_code: int | None = None
    """The trainer's last exit code."""
    log_tail: str | None = None
    """The end of the trainer's log."""
    outputs: str | None = None
    """The trial's output folder: a path within the claim or the bucket's folder, or on this machine."""
    mlflow_run_id: str | None = None
    """The trial's run on the MLflow server that its metrics are forwarded to."""
    start_time: datetime | None = None
    """When the trainer first started."""
    completion_time: datetime | None = None
    """When the trial finished."""
    running_seconds: float = 0
    """The running time of all attempts that have ended."""
    shared_seconds: float | None = None
    """The part of `runningSeconds` that is charged to other trials in the same worker."""
    worker: int | None = None
    """The number of the worker that ran the last attempt, from 0."""
    spans: list[Span] | None = None
    """When the trainer ran, for the last 20 attempts."""
    bookkeeping: Bookkeeping = Field(default_factory=Bookkeeping)
    """What lets a restarted operator carry on exactly where it left off."""

    @property
    def own_seconds(self) -> float:
        """What the attempts that have ended cost."""
        return self.running_seconds - (self.shared_seconds or 0)


class SweepTrial(Model):
    """One trial of a SweepJob: its parameters, learning curve and outcome."""

    api_version: Literal["sweepjob.dev/v1alpha1"] = "sweepjob.dev/v1alpha1"
    kind: Literal["SweepTrial"] = "SweepTrial"
    metadata: Metadata
    spec: TrialSpec
    """Which point of the search space the trial tries."""
    status: TrialStatus = Field(default_factory=TrialStatus)
    """The trial's progress and results."""
