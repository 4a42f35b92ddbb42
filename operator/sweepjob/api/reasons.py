"""The one-word reasons that the engine gives in a status."""

from enum import StrEnum


class TrialReason(StrEnum):
    EARLY_TERMINATED = "EarlyTerminated"
    TRIAL_TIMEOUT = "TrialTimeout"
    STOPPED_BY_USER = "StoppedByUser"
    DIVERGED = "Diverged"
    SET_ASIDE = "SetAside"
    OVER_CONCURRENCY = "OverConcurrency"
    RETRYING = "Retrying"
    RETRY_REQUESTED = "RetryRequested"
    OUTSIDE_SEARCH_SPACE = "OutsideSearchSpace"
    ERROR = "Error"
    METRIC_NOT_REPORTED = "MetricNotReported"
    NO_FOLDS = "NoFolds"
    SILENT = "Silent"
    SILENCE_TIMEOUT = "SilenceTimeout"
    OUT_OF_MEMORY = "OOMKilled"
    WORKER_CRASHED = "WorkerCrashed"
    CROWDED = "Crowded"
    EVICTED = "Evicted"
    TOO_MANY_INTERRUPTIONS = "TooManyInterruptions"
    UNSCHEDULABLE = "Unschedulable"
    QUEUED = "Queued"
    QUOTA_EXCEEDED = "QuotaExceeded"


QUEUEING_REASONS = frozenset({TrialReason.UNSCHEDULABLE, TrialReason.QUEUED, TrialReason.QUOTA_EXCEEDED})
"""Waiting for room is normal while the sweep's other trials are using it."""


class SweepReason(StrEnum):
    MAX_TRIALS_REACHED = "MaxTrialsReached"
    SPACE_EXHAUSTED = "SearchSpaceExhausted"
    TARGET_REACHED = "TargetReached"
    NO_IMPROVEMENT = "NoImprovement"
    TIMEOUT = "Timeout"
    CANCELLED = "Cancelled"
    TOO_MANY_FAILURES = "TooManyFailedTrials"
    ALL_TRIALS_FAILED = "AllTrialsFailed"
    NO_SCORE = "NoScore"
    METRIC_NOT_REPORTED = "MetricNotReported"
    PARAMETER_IGNORED = "ParameterIgnored"
    INVALID_SPEC = "InvalidSpec"
    IMPORTING = "Importing"
    RESTORING = "Restoring"
    INTERRUPTED = "Interrupted"
    """A local sweep is unfinished, though no process runs it."""
