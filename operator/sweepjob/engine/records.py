"""Turns a trial into its SweepTrial and back. Nothing that a decision rests on is lost on the way."""

from sweepjob.api import names
from sweepjob.api.base import Json, Parameters, stored_size, to_datetime, to_timestamp
from sweepjob.api.meta import Metadata
from sweepjob.api.spec import Objective
from sweepjob.api.trial import Bookkeeping, Span, SweepTrial, TrialSpec, TrialStatus
from sweepjob.engine.series import OtherMetrics
from sweepjob.engine.trial import AttemptState, Trial
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.schedule import Schedule
from sweepjob.values.parameters import flatten, format_value

# These shares keep a record under 64 KiB, whatever a trial reports or prints.
LOG_TAIL_BYTES = 3072
_MESSAGE_BYTES = 1024
_WARNING_BYTES = 450
_OTHER_POINTS = 600
_SUMMARY_LENGTH = 100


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
        status=to_status(trial),
    )


def to_status(trial: Trial) -> TrialStatus:
    curve = trial.curve.to_record()
    spans = [*trial.spans, *([] if trial.running_since is None else [(trial.running_since, None)])]
    return TrialStatus(
        phase=trial.phase,
        reason=trial.reason,
        message=trial.message and _clip(trial.message, _MESSAGE_BYTES),
        score=trial.score,
        intervals=trial.curve.count,
        summary=_summarize(trial.parameters),
        curve=curve if trial.curve.count or curve.tracks else None,
        metrics=trial.others.to_records(max(0, _OTHER_POINTS - 2 * len(curve.checkpoints))) or None,
        verdict=trial.verdict,
        warnings=[_clip(warning, _WARNING_BYTES) for warning in trial.warnings] or None,
        attempt=trial.attempt.number,
        failures=trial.failures,
        exit_code=trial.exit_code,
        log_tail=_clip(trial.log_tail[::-1], LOG_TAIL_BYTES)[::-1] if trial.log_tail else None,
        outputs=trial.outputs,
        mlflow_run_id=trial.mlflow_run_id,
        start_time=to_datetime(trial.started_at),
        completion_time=to_datetime(trial.finished_at),
        running_seconds=trial.running_seconds,
        spans=[Span.model_validate({"start": to_datetime(start), "end": to_datetime(end)}) for start, end in spans]
        or None,
        bookkeeping=Bookkeeping(
            reports=trial.attempt.reports,
            pod_uid=trial.attempt.place,
            log_position=trial.attempt.bookmark,
            resumed_after_step=trial.attempt.resumed_after_step,
            is_joining=trial.attempt.is_joining or None,
            repeats=trial.attempt.repeats or None,
            last_step=trial.last_step,
            inherited_intervals=trial.inherited_intervals or None,
            furthest=trial.furthest or None,
            setbacks=trial.setbacks or None,
            logged=trial.logged or None,
            first_report_seconds=trial.first_report_seconds,
            closing_seconds=trial.closing_seconds,
            spared_for=trial.spared_for,
            finish_order=trial.finish_order,
            sweep_score=trial.sweep_score,
        ),
    )


def from_record(record: SweepTrial, objective: Objective, schedule: Schedule) -> Trial:
    status, kept = record.status, record.status.bookkeeping
    spans = status.spans or []
    return Trial(
        name=record.metadata.name,
        index=record.spec.index,
        parameters=record.spec.parameters,
        resume_from=record.spec.resume_from,
        stop_requested=record.spec.stop,
        curve=Curve.restore(status.curve, objective, schedule),
        others=OtherMetrics(status.metrics or ()),
        phase=status.phase,
        reason=status.reason,
        message=status.message,
        verdict=status.verdict,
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
        ),
        inherited_intervals=kept.inherited_intervals or 0,
        furthest=kept.furthest or 0,
        setbacks=kept.setbacks or 0,
        logged=kept.logged or {},
        failures=status.failures,
        last_step=kept.last_step,
        exit_code=status.exit_code,
        log_tail=status.log_tail,
        outputs=status.outputs,
        mlflow_run_id=status.mlflow_run_id,
        started_at=to_timestamp(status.start_time),
        finished_at=to_timestamp(status.completion_time),
        running_since=next((span.start.timestamp() for span in spans if span.end is None), None),
        running_seconds=status.running_seconds,
        spans=[(span.start.timestamp(), span.end.timestamp()) for span in spans if span.end],
        first_report_seconds=kept.first_report_seconds,
        closing_seconds=kept.closing_seconds,
        spared_for=kept.spared_for,
        finish_order=kept.finish_order,
        sweep_score=kept.sweep_score,
    )


def _summarize(parameters: Parameters) -> str:
    line = " ".join(f"{name}={_briefly(value)}" for name, value in sorted(flatten(parameters).items()))
    return line if len(line) <= _SUMMARY_LENGTH else f"{line[: _SUMMARY_LENGTH - 3]}..."


def _briefly(value: Json) -> str:
    return f"{value:.4g}" if isinstance(value, float) else format_value(value)


def _clip(text: str, limit: int) -> str:
    """The start of a text that takes at most `limit` bytes in a record."""
    text = text[:limit]
    while (excess := stored_size(text) - limit) > 0:
        text = text[: -max(1, excess // 12)]
    return text
