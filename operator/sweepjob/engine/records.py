"""Turns a trial into its SweepTrial and back. Nothing that a decision rests on is lost on the way."""

from collections.abc import Iterable

from sweepjob.api import names
from sweepjob.api.base import Json, Parameters, stored_size, to_datetime, to_timestamp
from sweepjob.api.meta import Metadata
from sweepjob.api.spec import Objective
from sweepjob.api.trial import Bookkeeping, Span, SweepTrial, TrialSpec, TrialStatus
from sweepjob.engine.series import OtherMetrics
from sweepjob.engine.trial import AttemptState, Trial
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule
from sweepjob.values.parameters import flatten, format_briefly, shorten

# These shares keep a record under 64 KiB, whatever a trial reports or prints.
LOG_TAIL_BYTES = 3072
_MESSAGE_BYTES = 1024
_WARNING_BYTES = 450
_OTHER_POINTS = 600
_SUMMARY_LENGTH = 100

# What a trial and its record hold under the same name. The last two groups are left out of a record where 0 or empty.
_STATUS = (
    "phase",
    "reason",
    "verdict",
    "failures",
    "exit_code",
    "outputs",
    "mlflow_run_id",
    "running_seconds",
    "worker",
    "code_version",
)
_BOOKKEEPING = (
    "last_step",
    "first_report_seconds",
    "closing_seconds",
    "spared_for",
    "outlasts",
    "finish_order",
    "sweep_score",
)
_STATUS_TALLIES = ("shared_seconds", "discarded_attempts", "discarded_seconds")
_TALLIES = ("inherited_intervals", "furthest", "setbacks", "logged", "room", "retry_mark", "is_saving")


def trial_labels(name: str, index: int, sweep: Metadata) -> dict[str, str]:
    return {
        names.SWEEP_LABEL: sweep.name,
        names.SWEEP_UID_LABEL: sweep.uid or "",
        names.TRIAL_LABEL: name,
        names.INDEX_LABEL: str(index),
    }


def to_record(trial: Trial, sweep: Metadata) -> SweepTrial:
    return SweepTrial(
        metadata=Metadata(
            name=trial.name, namespace=sweep.namespace, labels=trial_labels(trial.name, trial.index, sweep)
        ),
        spec=TrialSpec(
            index=trial.index, parameters=trial.parameters, resume_from=trial.resume_from, stop=trial.stop_requested
        ),
        status=_to_status(trial),
    )


def _to_status(trial: Trial) -> TrialStatus:
    curve = trial.curve.to_record()
    spans = [*trial.spans, *([] if trial.running_since is None else [(trial.running_since, None)])]
    return TrialStatus(
        **_known(trial, _STATUS),
        **{name: getattr(trial, name) or None for name in _STATUS_TALLIES},
        message=trial.message and _clip(trial.message, _MESSAGE_BYTES),
        score=trial.score,
        intervals=trial.curve.count,
        summary=_summarize(trial.parameters),
        curve=curve if trial.curve.count or curve.tracks else None,
        metrics=trial.others.to_records(max(0, _OTHER_POINTS - 2 * len(curve.checkpoints))) or None,
        warnings=[_clip(warning, _WARNING_BYTES) for warning in trial.warnings] or None,
        attempt=trial.attempt.number,
        log_tail=_clip(trial.log_tail[::-1], LOG_TAIL_BYTES)[::-1] if trial.log_tail else None,
        start_time=to_datetime(trial.started_at),
        completion_time=to_datetime(trial.finished_at),
        spans=[Span.model_validate({"start": to_datetime(start), "end": to_datetime(end)}) for start, end in spans]
        or None,
        bookkeeping=Bookkeeping(
            **_known(trial, _BOOKKEEPING),
            **{name: getattr(trial, name) or None for name in _TALLIES},
            reports=trial.attempt.reports,
            pod_uid=trial.attempt.place,
            log_position=trial.attempt.bookmark,
            resumed_after_step=trial.attempt.resumed_after_step,
            is_joining=trial.attempt.is_joining or None,
            repeats=trial.attempt.repeats or None,
            sharing=None if trial.phase.finished else trial.attempt.sharing,
        ),
    )


def from_record(record: SweepTrial, objective: Objective, schedule: Schedule) -> Trial:
    status, kept = record.status, record.status.bookkeeping
    spans = status.spans or []
    return Trial(
        **_known(status, _STATUS + _STATUS_TALLIES),
        **_known(kept, _BOOKKEEPING + _TALLIES),
        name=record.metadata.name,
        index=record.spec.index,
        parameters=record.spec.parameters,
        resume_from=record.spec.resume_from,
        stop_requested=record.spec.stop,
        curve=Curve.restore(status.curve, objective, schedule),
        others=OtherMetrics(status.metrics or ()),
        message=status.message,
        warnings=list(status.warnings or ()),
        attempt=AttemptState(
            number=status.attempt,
            reports=kept.reports,
            stored_reports=kept.reports,
            resumed_after_step=kept.resumed_after_step,
            place=kept.pod_uid,
            bookmark=kept.log_position,
            is_joining=bool(kept.is_joining),
            repeats=kept.repeats or 0,
            sharing=kept.sharing,
        ),
        log_tail=status.log_tail,
        started_at=to_timestamp(status.start_time),
        finished_at=to_timestamp(status.completion_time),
        running_since=next((span.start.timestamp() for span in spans if span.end is None), None),
        spans=[(span.start.timestamp(), span.end.timestamp()) for span in spans if span.end],
    )


def _known(source: object, fields: Iterable[str]) -> dict[str, Json]:
    return {name: value for name in fields if (value := getattr(source, name)) is not None}


def _summarize(parameters: Parameters) -> str:
    pairs = (f"{name}={format_briefly(value)}" for name, value in sorted(flatten(parameters).items()))
    return shorten(" ".join(pairs), _SUMMARY_LENGTH)


def _clip(text: str, limit: int) -> str:
    """The start of a text that takes at most `limit` bytes in a record."""
    text = text[:limit]
    while (excess := stored_size(text) - limit) > 0:
        text = text[: -max(1, excess // 12)]
    return text
