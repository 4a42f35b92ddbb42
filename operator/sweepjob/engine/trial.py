"""One trial's state. `Sweep` makes the changes, so that its tallies stay right."""

from dataclasses import dataclass, field, fields

from sweepjob.api.base import Parameters
from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import ResumeSource, Sharing, TrialPhase, Verdict
from sweepjob.engine.savings import Pace, measure_pace
from sweepjob.engine.series import OtherMetrics
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.shelving import Shelvable
from sweepjob.stopping.track import STEP

MAX_SPANS = 20
MAX_WARNINGS = 8
BEFORE_TRAINING = " before training"
"""Follows the primary metric's name in that of the metric which keeps a check from before training."""


@dataclass(slots=True)
class AttemptState:
    """One run of a trial's trainer. Its reports are numbered from 0."""

    number: int = 1
    reports: int = 0
    resumed_after_step: float | None = None
    stored_reports: int = 0
    is_hurried: bool = False
    place: str | None = None
    bookmark: str | None = None
    is_joining: bool = False
    repeats: int = 0
    reported_at: float = 0
    printed_at: float = 0
    looked_at: float = 0
    """When the executor last looked at the trainer's log."""
    spared_until: float | None = None
    """It has lost, but may only have its model left to save."""
    sharing: Sharing | None = None
    mark: tuple[float, float, int] | None = None
    """The time, its share of that and its intervals when its speed was last measured."""
    asked_at: float | None = None
    """When the executor was asked to start it. Unset if it then had to wait for something."""
    launched: bool = False
    """It has been given a slot."""
    exited: bool = False
    """The trainer is gone, though its last reports or its exit code may still be on their way."""


@dataclass(slots=True, eq=False)
class Trial(Shelvable):
    BULK = ("others", "log_tail", "message", "spans", "verdict")

    name: str
    index: int
    parameters: Parameters
    curve: Curve
    others: OtherMetrics = field(default_factory=OtherMetrics)
    resume_from: ResumeSource | None = None
    inherited_intervals: int = 0
    parent_run_length: int | None = None
    """Set if the trial is a warm-start parent's: the intervals of the longest run in that sweep."""

    phase: TrialPhase = TrialPhase.PENDING
    reason: str | None = None
    message: str | None = None
    verdict: Verdict | None = None
    warnings: list[str] = field(default_factory=list)
    stop_requested: bool = False

    attempt: AttemptState = field(default_factory=AttemptState)
    discarded_attempts: int = 0
    discarded_seconds: float = 0
    code_version: str | None = None
    failures: int = 0
    furthest: int = 0
    setbacks: int = 0
    logged: dict[str, str] = field(default_factory=dict)
    printed: dict[str, int] = field(default_factory=dict)
    """How often the end of its log shows each metric. Read only until the sweep has its first interval."""
    last_step: float | None = None
    exit_code: int | None = None
    log_tail: str | None = None
    outputs: str | None = None
    is_saving: bool = False
    mlflow_run_id: str | None = None

    started_at: float | None = None
    finished_at: float | None = None
    running_since: float | None = None
    running_seconds: float = 0
    shared_seconds: float = 0
    worker: int | None = None
    room: int | None = None
    spans: list[tuple[float, float]] = field(default_factory=list)
    first_report_seconds: float | None = None
    closing_seconds: float | None = None

    spared_for: str | None = None
    finish_order: int | None = None
    sweep_score: float | None = None
    retry_mark: int = 0
    outlasts: str | None = None

    @property
    def score(self) -> float | None:
        return self.curve.unsigned(self.curve.score)

    @property
    def intervals(self) -> int:
        return self.curve.count

    @property
    def has_own_score(self) -> bool:
        """One that continues an earlier sweep's trial has shown nothing until it reports or succeeds."""
        return self.intervals > self.inherited_intervals or self.phase is TrialPhase.SUCCEEDED

    @property
    def has_run(self) -> bool:
        return self.started_at is not None or self.discarded_attempts > 0 or self.failures > 0

    @property
    def is_void(self) -> bool:
        """An edit of the search space came before it could start, so it costs no trial."""
        return self.reason == TrialReason.OUTSIDE_SEARCH_SPACE and not self.has_run

    @property
    def has_check(self) -> bool:
        return any(name.endswith(BEFORE_TRAINING) for name in self.others)

    @property
    def is_at_step_0(self) -> bool:
        """Its first one or two intervals are all that it has, and the first may be a check from before training."""
        steps = self.curve.tracks.get(STEP)
        return self.intervals <= 2 and steps is not None and bool(steps) and steps.first == steps.last == 0

    @property
    def ran_its_course(self) -> bool:
        """Running out of time is a result of the parameters, and no more training would have followed."""
        return self.phase is TrialPhase.SUCCEEDED or self.reason == TrialReason.TRIAL_TIMEOUT

    @property
    def pace(self) -> Pace | None:
        if self.running_since is not None:
            return None
        starts = self.attempt.number - self.discarded_attempts - (self.phase is TrialPhase.PENDING)
        return measure_pace(self.running_seconds, self.intervals, starts, self.first_report_seconds)

    @property
    def restart_cost(self) -> float | None:
        return pace.startup / pace.interval if (pace := self.pace) else None

    @property
    def uncertainty(self) -> float:
        return 0

    @property
    def crowd(self) -> int:
        return self.attempt.sharing.trials if self.attempt.sharing else 1

    def own_time(self, now: float) -> float:
        """The current attempt's running time, of which each second is split among the trials in its worker."""
        if self.running_since is None:
            return 0
        if sharing := self.attempt.sharing:
            return sharing.own_seconds + max(0.0, now - sharing.since) / sharing.trials
        return max(0.0, now - self.running_since)

    def when_own_time_is(self, seconds: float) -> float | None:
        if self.running_since is None:
            return None
        if sharing := self.attempt.sharing:
            return sharing.since + (seconds - sharing.own_seconds) * sharing.trials
        return self.running_since + seconds

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(warning)

    def discard_results(self) -> None:
        """Makes it what a new trial would be, apart from its phase and the count of its attempts."""
        spent = self.discarded_seconds + self.running_seconds - self.shared_seconds
        blank = Trial(self.name, self.index, self.parameters, self.curve, resume_from=self.resume_from)
        blank.phase, blank.attempt = self.phase, AttemptState(self.attempt.number)
        blank.discarded_attempts, blank.discarded_seconds = self.attempt.number, spent
        blank.log_tail = self.log_tail  # It may be the only copy of a short log, until the next attempt starts.
        for each in fields(self):
            setattr(self, each.name, getattr(blank, each.name))

    def continue_curve(self) -> None:
        """The current attempt's reports follow on from the curve so far, and may repeat its end."""
        self.attempt.resumed_after_step, self.attempt.is_joining = self.last_step, self.intervals > 0

    def start_clock(self, now: float) -> None:
        self.running_since = now
        if self.started_at is None:
            self.started_at = now

    def stop_clock(self, now: float) -> None:
        if self.running_since is not None:
            # A node's clock may run ahead of ours.
            end = max(now, self.running_since)
            self.running_seconds += end - self.running_since
            self.shared_seconds += max(0.0, end - self.running_since - self.own_time(end))
            self.spans = [*self.spans, (self.running_since, end)][-MAX_SPANS:]
            self.running_since = None
