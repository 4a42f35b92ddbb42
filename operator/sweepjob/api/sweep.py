"""The SweepJob resource and its `status`."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import ConfigDict, Field

from sweepjob.api.base import Model, Parameters
from sweepjob.api.meta import Metadata
from sweepjob.api.outputs import OutputsStatus
from sweepjob.api.spec import SweepSpec
from sweepjob.api.trial import TrialPhase


class SweepPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUSPENDED = "Suspended"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"

    @property
    def finished(self) -> bool:
        return self in (SweepPhase.SUCCEEDED, SweepPhase.FAILED, SweepPhase.CANCELLED)


class TrialCounts(Model):
    """How many trials are in each phase."""

    total: int = 0
    """All trials made so far."""
    pending: int = 0
    """Waiting to start."""
    running: int = 0
    """Training."""
    paused: int = 0
    """Set aside by the `adaptive` policy."""
    succeeded: int = 0
    """Ran to their end."""
    stopped: int = 0
    """Stopped early by the policy, by `trialTimeout` or by hand."""
    failed: int = 0
    """Crashed, or never reported the primary metric."""
    cancelled: int = 0
    """Cut short by the end of the sweep, or left outside its search space by an edit."""


class BestTrial(Model):
    """The trial with the best score."""

    name: str
    """The SweepTrial's name."""
    phase: TrialPhase
    """Its phase."""
    reason: str | None = None
    """Why it is in that phase, such as `Diverged`."""
    score: float
    """Its score."""
    interval: int
    """Which report gave that score, counted from 1."""
    parameters: Parameters
    """Its parameters."""
    outputs: str | None = None
    """Its output folder: a path within the claim or the bucket's folder, or on this machine for a local sweep."""
    code_version: str | None = None
    """The code that it ran. Set if the sweep's trials ran more than one version."""


class CodeVersion(Model):
    """One version of the code that trials ran."""

    name: str
    """As in a trial's `codeVersion`, or `unknown` for trials that have none."""
    trials: int
    """How many trials ran it last."""


class SpaceRevision(Model):
    """The search space that trials are being drawn from."""

    digest: str
    """Changes when the space does."""
    drawn_before: int
    """How many trials were drawn before that. Random and Sobol sequences go on from there."""


class ParentTrials(Model):
    """What a warm start had to learn from."""

    total: int
    """The parents' trials."""
    used: int
    """Those that the sampler learns from: they have a score, did not fail and lie in this search space."""


class WorkersStatus(Model):
    """What the workers are doing."""

    ready: int
    """How many are up and take trials."""
    trials_each: int
    """How many trials each is given at once, if its memory allows."""


class Condition(Model):
    """A standard Kubernetes condition."""

    type: Literal["Complete", "Failed", "Stalled"]
    """`Complete` and `Failed` tell how the sweep ended. `Stalled` names what holds it up."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """The cause, in one word."""
    message: str = ""
    """The cause, in a sentence."""
    last_transition_time: datetime
    """When `status` last changed."""
    observed_generation: int | None = None
    """The generation of the spec that this condition describes."""


class SweepStatus(Model):
    """The sweep's progress and its best trial."""

    phase: SweepPhase = SweepPhase.PENDING
    """Where the sweep stands."""
    reason: str | None = None
    """Why it ended or is held up, in one word."""
    message: str | None = None
    """Why it ended or is held up, in a sentence."""
    warnings: list[str] | None = None
    """What may make the result differ from the one that was meant, each with its fix."""
    advice: str | None = None
    """How the sweep could cost much less."""
    workers: WorkersStatus | None = None
    """What the workers are doing."""
    preloading: str | None = None
    """Which libraries trials start with already imported, or why they start fresh."""
    progress: str | None = None
    """Finished trials out of those planned, such as `12/40`."""
    trials: TrialCounts = Field(default_factory=TrialCounts)
    """How many trials are in each phase."""
    best_trial: BestTrial | None = None
    """The trial with the best score."""
    outputs: OutputsStatus | None = None
    """Where the trials' files are on a cluster."""
    code_versions: list[CodeVersion] | None = None
    """The last 20 versions of the code that trials ran, the oldest first. Set if there is more than one."""
    leaders: list[int] | None = None
    """The indices of the 50 best trials, the best first. Set once more than 1,000 trials have a score."""
    seed: int | None = None
    """The seed that parameters are drawn with."""
    search_space: SpaceRevision | None = None
    """The search space that trials are being drawn from."""
    origin: str | None = None
    """The uid that the sweep began with, if it has been restored or imported since."""
    parents: list[str] | None = None
    """The sweeps that `warmStart` resolved to."""
    parent_trials: ParentTrials | None = None
    """How many of their trials this sweep learns from."""
    start_time: datetime | None = None
    """When the sweep started."""
    completion_time: datetime | None = None
    """When the sweep ended."""
    active_seconds: float = 0
    """Time counted toward `limits.timeout` before `activeSince`."""
    active_since: datetime | None = None
    """Since when time has been counting toward `limits.timeout`. Unset while suspended or finished."""
    observed_generation: int | None = None
    """The generation of the spec that this status describes."""
    conditions: list[Condition] = Field(default_factory=list)
    """`Complete`, `Failed` and `Stalled`."""

    def has_ended(self, generation: int | None) -> bool:
        """After a limit was raised, the phase tells of the earlier end until the runner has seen that generation."""
        return self.phase.finished and self.observed_generation == generation


class SweepJob(Model):
    """A hyperparameter sweep: runs one Job per trial, stops the losers and names the best."""

    model_config = ConfigDict(extra="forbid")

    api_version: Literal["sweepjob.dev/v1alpha1"] = "sweepjob.dev/v1alpha1"
    kind: Literal["SweepJob"] = "SweepJob"
    metadata: Metadata
    spec: SweepSpec
    """What to search, for how long, and with which training script."""
    status: SweepStatus = Field(default_factory=SweepStatus)
    """The sweep's progress and its best trial."""

    @property
    def claim_name(self) -> str | None:
        """The claim that holds the trials' files: the user's, or the sweep's own."""
        return self.spec.trial.claim_name or (self.status.outputs.claim_name if self.status.outputs else None)
