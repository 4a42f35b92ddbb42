"""The early termination policies, as users write them. Each `type` is a module in `sweepjob.stopping.policies`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sweepjob.api.base import SpecModel


class _Policy(SpecModel):
    starts_early: ClassVar[bool] = False
    """It is built to judge from the first report on, and needs no delay."""

    evaluation_interval: int = Field(1, ge=1, le=10**9)
    """Trials are judged at every this-many reports of the primary metric."""
    delay_evaluation: int = Field(0, ge=0, le=10**9)
    """No trial is judged before it has made this many reports."""
    min_trials: int = Field(2, ge=1, le=20_000)
    """A trial is judged at an interval only once this many trials, itself included, have reached it."""


class BanditPolicy(_Policy):
    """Stops a trial that trails the leader by more than a slack."""

    type: Literal["bandit"] = "bandit"
    slack_factor: float | None = Field(None, ge=0)
    """The slack as a ratio: 0.1 stops trials below the leader's score divided by 1.1."""
    slack_amount: float | None = Field(None, ge=0)
    """The slack in the metric's own units. Instead of `slackFactor`."""

    @model_validator(mode="after")
    def _check_slack(self) -> Self:
        if (self.slack_factor is None) == (self.slack_amount is None):
            raise ValueError("give exactly one of slackFactor and slackAmount")
        return self


class MedianPolicy(_Policy):
    """Stops a trial whose score is worse than the median of all trials' running means."""

    type: Literal["median"] = "median"


class TruncationPolicy(_Policy):
    """Stops the worst share of the trials at each judged interval."""

    type: Literal["truncation"] = "truncation"
    truncation_percentage: int = Field(ge=1, le=99)
    """The share of trials to stop."""
    exclude_finished_trials: bool = False
    """Compare only with trials that have not finished."""


class AshaPolicy(_Policy):
    """Asynchronous successive halving: keeps only the best share of the trials at each rung."""

    starts_early = True
    type: Literal["asha"] = "asha"
    reduction_factor: int = Field(3, ge=2, le=100)
    """One in this many trials passes a rung, and each rung lies this many times further than the last."""


class AdaptivePolicy(_Policy):
    """Learns from the sweep's own curves when a trial's time is better spent on another."""

    starts_early = True
    type: Literal["adaptive"] = "adaptive"


Policy = Annotated[
    BanditPolicy | MedianPolicy | TruncationPolicy | AshaPolicy | AdaptivePolicy,
    Field(discriminator="type"),
]
