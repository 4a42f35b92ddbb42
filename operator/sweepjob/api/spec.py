"""A SweepJob's `spec`: what the user asks for."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from sweepjob.api.base import Duration, Json, ObjectName, Parameters, SpecModel, seconds
from sweepjob.api.choices import DEFAULT_SOURCE, Algorithm, SourceName
from sweepjob.api.expressions import MAX_PARAMETERS, Expression, ParameterName
from sweepjob.api.outputs import Outputs
from sweepjob.api.policies import Policy
from sweepjob.api.retry import Retry

MAX_TRIALS = 20_000
MAX_CONCURRENT_TRIALS = 1000
MAX_PARENTS = 5
MAX_TRIALS_EACH = 32
EDITABLE = (
    *("searchSpace", "sampling.initialParameters", "sampling.earlierValues", "limits", "trial.template", "trial.code"),
    *("workers.count", "retry", "suspend", "cancel", "ttlAfterFinished"),
)
"""The parts of a spec that may change once the sweep exists."""
ANOTHER_SWEEP = "none of the stored sweep's parameters is left, so its trials would teach nothing: make a new sweep"
TIMEOUTS = ("timeout", "trialTimeout", "silenceTimeout")
INTEGER_OR_TEXT = "x-kubernetes-int-or-string"
TRIALS_EACH_ADVICE = f"give auto, or a whole number from 1 to {MAX_TRIALS_EACH}"
NODES_NEED_JOBS = "a worker is one pod, so it cannot run a trial on several nodes: remove workers or trial.nodes"
ANNOTATION_NEEDS_JOBS = "workers get their trials from the operator's Service: remove workers, or use channel http"
SOURCE_OF_FIELD = {"patterns": "stdout", "path": "tensorboard", "forwardTo": "mlflow"}


def _check_trials_each(value: object) -> object:
    if value != "auto" and not (type(value) is int and 1 <= value <= MAX_TRIALS_EACH):
        raise ValueError(TRIALS_EACH_ADVICE)
    return value


TrialsEach = Annotated[
    int | Literal["auto"],
    PlainValidator(_check_trials_each),
    WithJsonSchema({INTEGER_OR_TEXT: True}),
]


class Objective(SpecModel):
    """The metric to optimise."""

    primary_metric: str = Field(min_length=1, max_length=250)
    """The metric's name, exactly as the training script reports it."""
    goal: Literal["maximize", "minimize"]
    """Whether higher or lower values are better."""
    score_by: Literal["best", "last", "folds"] = "best"
    """Whether a trial's score is the best value that it reported or the last. With `folds`, each restart of `step`
    begins a fold, and the score is the mean of the folds' best values."""
    progress_metric: str | None = Field(None, min_length=1, max_length=250)
    """A metric that says how far training has got, such as epochs or tokens, or `step`. The policy compares trials
    at equal values of it. If unset, the sweep notices unequal rates of reporting from `epoch` or `step`."""
    target: float | None = None
    """End the sweep once a trial's score is this good. That trial runs on to its end."""

    @property
    def sign(self) -> int:
        """The factor that turns the metric into one to maximise, and back."""
        return 1 if self.goal == "maximize" else -1


class Sampling(SpecModel):
    """How each trial's parameters are chosen."""

    algorithm: Algorithm = "bayesian"
    """`bayesian` learns from earlier trials, `sobol` spreads trials more evenly than `random`, and `grid`
    runs every combination of a finite space."""
    seed: int | None = Field(None, ge=0, le=2**53)
    """Makes the draws repeatable. If unset, one is drawn and kept in `status.seed`."""
    initial_parameters: list[Parameters] = Field(default_factory=list, max_length=100)
    """Sets of parameters to run before any is drawn."""
    earlier_values: Parameters | None = None
    """For parameters that were added to the sweep: the values that the trials from before ran with."""


class Patience(SpecModel):
    """Ends the sweep when its best score has stopped improving."""

    trials: int = Field(ge=1, le=MAX_TRIALS)
    """How many trials in a row may finish with no gain."""
    min_delta: float = Field(0, ge=0)
    """The least improvement that counts as a gain."""


class Limits(SpecModel):
    """What the sweep may spend. Raising the limit that ended a sweep continues it."""

    max_total_trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
    """How many trials to run. Optional for a grid."""
    max_concurrent_trials: int | None = Field(None, ge=1, le=MAX_CONCURRENT_TRIALS)
    """How many trials run at once. If unset, as many as the `workers` hold. With none, 4 for `bayesian` and otherwise
    all, up to 1,000."""
    timeout: Duration | None = None
    """Cancel all trials after this long, time spent suspended excluded. Reads like `90s` or `1h30m`."""
    trial_timeout: Duration | None = None
    """Stop a trial after this much running time."""
    silence_timeout: Duration | None = None
    """Fail an attempt that has neither reported nor printed for this long."""
    max_failed_trials: int | None = Field(None, ge=0, le=MAX_TRIALS)
    """Fail the sweep once more trials than this have failed. If unset, once five have failed and no trial
    shows signs of working."""
    patience: Patience | None = None
    """End the sweep when its best score has stopped improving."""

    @model_validator(mode="after")
    def _check_timeouts(self) -> Self:
        for name, value in self.to_dict().items():
            if name in TIMEOUTS and seconds(value) == 0:
                raise ValueError(f"{name} must be longer than 0; leave it out for no limit")
        return self


class Metrics(SpecModel):
    """How trials report their metrics."""

    source: SourceName = DEFAULT_SOURCE
    """Where the training script puts its metrics: JSON lines in `$SWEEP_METRICS_FILE`, MLflow calls,
    TensorBoard event files, `wandb.log`, or its log."""
    channel: Literal["http", "annotation"] = "http"
    """How the sidecar reaches the operator: directly, or through an annotation on its own pod."""
    patterns: list[Annotated[str, Field(max_length=500)]] | None = Field(None, min_length=1, max_length=20)
    """For `stdout`: regular expressions that find metrics in log lines."""
    path: str | None = Field(None, min_length=1, max_length=1000)
    """For `tensorboard`: the folder that the script writes event files to."""
    forward_to: str | None = Field(None, max_length=2000, pattern=r"^https?://")
    """For `mlflow`: a tracking server that also receives everything."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        for name in self.to_dict():
            if (source := SOURCE_OF_FIELD.get(name, self.source)) != self.source:
                raise ValueError(f"{name} needs source: {source}, but the source is {self.source}")
        return self


class JobMetadata(SpecModel):
    """Labels and annotations for each trial's Job."""

    labels: dict[str, str] = Field(default_factory=dict, max_length=64)
    """Labels, such as Kueue's `kueue.x-k8s.io/queue-name`."""
    annotations: dict[str, str] = Field(default_factory=dict, max_length=64)
    """Annotations."""


class Code(SpecModel):
    """A folder of code that trials start in."""

    config_map_name: ObjectName
    """The ConfigMap that holds the folder. `--code` makes it and sets this field. An edit applies to trials yet to
    start."""


class TrialSettings(SpecModel):
    """What one trial runs."""

    template: dict[str, Json] | None = None
    """An ordinary pod template. An edit applies to trials yet to start."""
    container: str | None = Field(None, min_length=1, max_length=63)
    """The name of the container that trains. If unset, the first."""
    arguments: Literal["auto", "flags", "hydra", "none"] = "auto"
    """How parameters are appended to the command: `flags` as `--NAME=VALUE`, `hydra` as `NAME=VALUE`.
    `auto` is `flags` if the template names no parameter, and `none` if it names all."""
    job_metadata: JobMetadata | None = None
    """Labels and annotations for each trial's Job."""
    retries: int = Field(0, ge=0, le=100)
    """How often a trial that fails is run again. Evictions do not count."""
    resumes: bool = False
    """The script continues from a checkpoint among its kept files, so a new attempt continues the curve."""
    nodes: int = Field(1, ge=1, le=256)
    """How many pods train one trial together."""
    outputs: Outputs | None = None
    """Where trials keep their files."""
    code: Code | None = None
    """A folder of code that trials start in."""

    @property
    def claim_name(self) -> str | None:
        """The user's own claim, which trials mount."""
        return self.outputs.claim_name if self.outputs else None


class Workers(SpecModel):
    """Long-lived pods, or slots on your own machine, that run one trial after another."""

    count: int = Field(ge=1, le=MAX_CONCURRENT_TRIALS)
    """How many to make from the template."""
    trials_each: TrialsEach = "auto"
    """How many trials each runs at once, up to 32. `auto` finds the number that gives the most progress."""

    @property
    def most_trials_each(self) -> int:
        return MAX_TRIALS_EACH if self.trials_each == "auto" else self.trials_each


class WarmStart(SpecModel):
    """Finished sweeps to learn from. They share this sweep's namespace, metric and goal."""

    parents: list[ObjectName] | None = Field(None, min_length=1, max_length=MAX_PARENTS)
    """The sweeps' names."""
    selector: dict[str, str] | None = Field(None, min_length=1, max_length=16)
    """Labels: the five newest finished sweeps that carry them all. Instead of `parents`."""
    compare_curves: bool = True
    """Let the early termination policy compare trials with the parents' too."""
    resume_trials: list[ObjectName] = Field(default_factory=list, max_length=100)
    """Names of the parents' trials to continue from their output folders, before any other starts."""

    @model_validator(mode="after")
    def _check_parents(self) -> Self:
        if (self.parents is None) == (self.selector is None):
            raise ValueError("give exactly one of parents and selector")
        return self


class SweepSpec(SpecModel):
    """What to search, for how long, and with which training script."""

    objective: Objective
    """The metric to optimise."""
    search_space: dict[ParameterName, Expression] = Field(min_length=1, max_length=MAX_PARAMETERS)
    """Each parameter's name and the values that it may take. Names hold letters, digits and `_ - . /`."""
    sampling: Sampling = Field(default_factory=Sampling)
    """How each trial's parameters are chosen."""
    early_termination: Policy | None = None
    """The policy that stops losing trials. If unset, every trial runs to its end."""
    limits: Limits = Field(default_factory=Limits)
    """What the sweep may spend. Raising the limit that ended a sweep continues it."""
    metrics: Metrics = Field(default_factory=Metrics)
    """How trials report their metrics."""
    trial: TrialSettings = Field(default_factory=TrialSettings)
    """What one trial runs."""
    workers: Workers | None = None
    """Run trials in long-lived pods, which saves their starts and lets them share a GPU. If unset, each gets a Job."""
    warm_start: WarmStart | None = None
    """Finished sweeps to learn from."""
    retry: Retry | None = None
    """Runs finished trials again from their start, at no charge to `maxTotalTrials`. `sweepjob retry` sets this."""
    suspend: bool = False
    """Start no new trials. Running ones go on."""
    cancel: bool = False
    """Cancel all trials and end the sweep for good. Its results stay."""
    ttl_after_finished: Duration | None = None
    """Delete the sweep, its trials and the files on its own claim this long after it ends. If unset, never."""

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.limits.max_total_trials is None and self.sampling.algorithm != "grid":
            raise ValueError("limits.maxTotalTrials is required unless sampling.algorithm is grid")
        return self

    @model_validator(mode="after")
    def _check_workers(self) -> Self:
        if self.workers and self.trial.nodes > 1:
            raise ValueError(NODES_NEED_JOBS)
        if self.workers and self.metrics.channel == "annotation":
            raise ValueError(ANNOTATION_NEEDS_JOBS)
        return self

    def searches_like(self, other: SweepSpec) -> bool:
        return (self.search_space, self.sampling) == (other.search_space, other.sampling)

    @property
    def concurrency(self) -> int:
        """The most trials that can run at once."""
        if self.workers:
            room = self.workers.count * self.workers.most_trials_each
            return min(room, self.limits.max_concurrent_trials or MAX_CONCURRENT_TRIALS)
        default = 4 if self.sampling.algorithm == "bayesian" else MAX_CONCURRENT_TRIALS
        return self.limits.max_concurrent_trials or default
