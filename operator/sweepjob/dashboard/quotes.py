"""Takes out of a status all that may quote a trainer's log, which can hold tokens and private data."""

from sweepjob.api.reasons import SweepReason, TrialReason
from sweepjob.api.sweep import SweepStatus
from sweepjob.api.trial import TrialStatus

# Listed are the harmless ones, so that a new reason's message is left out until someone has looked at it.
_NEVER_QUOTING = {
    *(TrialReason.EARLY_TERMINATED, TrialReason.SET_ASIDE, TrialReason.DIVERGED, TrialReason.NO_FOLDS),
    *(TrialReason.TRIAL_TIMEOUT, TrialReason.STOPPED_BY_USER, TrialReason.OVER_CONCURRENCY, TrialReason.SILENT),
    *(TrialReason.UNSCHEDULABLE, TrialReason.QUEUED, TrialReason.QUOTA_EXCEEDED, "OOMKilled"),
    *(SweepReason.MAX_TRIALS_REACHED, SweepReason.SPACE_EXHAUSTED, SweepReason.TARGET_REACHED, SweepReason.NO_SCORE),
    *(SweepReason.NO_IMPROVEMENT, SweepReason.TIMEOUT, SweepReason.CANCELLED, SweepReason.PARAMETER_IGNORED),
}


def trial_without_logs(status: TrialStatus) -> TrialStatus:
    count = len(status.warnings or ())
    warnings = [f"Warnings that are left out, as they may quote the log: {count}."] if count else None
    return status.model_copy(update={"message": message_without_logs(status), "warnings": warnings, "log_tail": None})


def message_without_logs(status: SweepStatus | TrialStatus) -> str | None:
    if status.message is None or status.reason in _NEVER_QUOTING:
        return status.message
    return f"{status.reason or status.phase}. The message is left out, as it may quote a log."
