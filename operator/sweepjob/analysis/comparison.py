"""Several sweeps, or several trials of one, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import Field

from sweepjob.analysis.compute import last_moment, running_time, timestamps, whole_cost
from sweepjob.api.base import Json, Model
from sweepjob.api.ranking import can_win
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.launch.resources import gpus_per_trial
from sweepjob.values.parameters import flatten, format_value, identity

_HOUR = 3600
# Listed are the harmless ones, so that a new field's value is withheld until someone has looked at it.
_SHOWN_FIELDS = (
    *("objective", "searchSpace", "sampling", "earlyTermination", "limits", "workers", "warmStart.parents"),
    *("metrics.source", "metrics.channel", "trial.arguments", "trial.retries", "trial.resumes", "trial.nodes"),
    *("retry", "suspend", "cancel", "ttlAfterFinished"),
)


class Line(Model):
    name: str
    values: list[Json]
    """One for each sweep or trial. None where it has none."""


class Course(Model):
    """How a sweep's best score grew."""

    metric: str
    steps: list[tuple[float, float]]
    """The GPU-hours that the sweep had used when a trial beat all before it, and that trial's score."""
    hours: float


class Comparison(Model):
    names: list[str]
    results: list[Line]
    parameters: list[Line]
    """Those of the trials, or of each sweep's best."""
    metrics: list[Line]
    differences: list[Line] = Field(default_factory=list)
    """Of the manifests. A value that may be a secret is replaced by a number that stands for it."""
    courses: list[Course] = Field(default_factory=list)


def compare_sweeps(results: Sequence[SweepResult]) -> Comparison:
    courses = [_course(result) for result in results]
    winners = [result.best_trial for result in results]
    return Comparison(
        names=_names([result.sweep for result in results]),
        results=_lines(list(map(_sweep_result, results, courses, strict=True))),
        parameters=_lines([_parameters(trial) if trial else {} for trial in winners]),
        metrics=_lines([_metrics(trial) if trial else {} for trial in winners]),
        differences=list(_differences([result.sweep for result in results])),
        courses=courses,
    )


def compare_trials(job: SweepJob, trials: Sequence[SweepTrial]) -> Comparison:
    return Comparison(
        names=[trial.metadata.name for trial in trials],
        results=_lines([_trial_result(job, trial) for trial in trials]),
        parameters=_lines(list(map(_parameters, trials))),
        metrics=_lines(list(map(_metrics, trials))),
    )


def _names(jobs: Sequence[SweepJob]) -> list[str]:
    names = [job.metadata.name for job in jobs]
    places = [job.metadata.namespace or "local" for job in jobs]
    return [f"{name} ({place})" if names.count(name) > 1 else name for name, place in zip(names, places, strict=True)]


def _lines(columns: Sequence[Mapping[str, Json]]) -> list[Line]:
    names = dict.fromkeys(name for column in columns for name in column)
    return [Line(name=name, values=[column.get(name) for column in columns]) for name in names]


def _sweep_result(result: SweepResult, course: Course) -> dict[str, Json]:
    best = result.sweep.status.best_trial
    return {
        "Phase": result.sweep.status.phase,
        "Trials": len(result.trials),
        f"Best {course.metric}": best and best.score,
        "Best trial": best and best.name,
        "GPU-hours": course.hours,
        "GPU-hours until the best": course.steps[-1][0] if course.steps else None,
    }


def _trial_result(job: SweepJob, trial: SweepTrial) -> dict[str, Json]:
    status = trial.status
    return {
        "Phase": status.phase,
        "Reason": status.reason,
        f"Score ({job.spec.objective.primary_metric})": status.score,
        "Code": status.code_version,
        "Intervals": status.intervals,
        "Seconds": running_time(status, datetime.now(UTC)),
    }


def _parameters(trial: SweepTrial) -> dict[str, Json]:
    return {name: format_value(value) for name, value in flatten(trial.spec.parameters).items()}


def _metrics(trial: SweepTrial) -> dict[str, Json]:
    return {metric.name: metric.value for metric in trial.status.metrics or ()}


def _course(result: SweepResult) -> Course:
    """A trial with no GPU counts as having one. A score counts from when its trial last ran."""
    spec, now = result.sweep.spec, last_moment(result)
    gpus = gpus_per_trial(spec.trial) or 1
    # At each moment, by how much the GPUs in use change, and the score that is reached there.
    events: list[tuple[float, float, float | None]] = []
    for status in (trial.status for trial in result.trials if trial.status.spans):
        spans = [timestamps(span, now) for span in status.spans or ()]
        rate = gpus * whole_cost(status, now) / (sum(end - start for start, end in spans) or 1)
        events += [event for start, end in spans for event in ((start, rate, None), (end, -rate, None))]
        events.append((spans[-1][1], 0, status.score if can_win(spec.objective, status.phase) else None))
    steps: list[tuple[float, float]] = []
    hours = in_use = last = 0.0
    for moment, change, score in sorted(events, key=lambda event: event[0]):
        hours, in_use, last = hours + in_use * (moment - last) / _HOUR, in_use + change, moment
        if score is not None and (not steps or spec.objective.sign * (score - steps[-1][1]) > 0):
            steps.append((hours, score))
    return Course(metric=spec.objective.primary_metric, steps=steps, hours=hours)


def _differences(jobs: Sequence[SweepJob]) -> Iterator[Line]:
    for line in _lines([dict(_fields(job.spec.to_dict(), "")) for job in jobs]):
        variants = list(dict.fromkeys(identity(value) for value in line.values if value is not None))
        if len(variants) == 1 and None not in line.values:
            continue
        is_shown = any(f"{line.name}.".startswith(f"{field}.") for field in _SHOWN_FIELDS)
        texts = {
            identity(value): format_value(value) if is_shown else f"hidden value {variants.index(identity(value)) + 1}"
            for value in line.values
            if value is not None
        }
        yield Line(name=line.name, values=[texts.get(identity(value)) for value in line.values])


def _fields(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    """By dotted path. A parameter's expression stays whole, and so does a list, unless it holds containers."""
    if isinstance(value, dict) and not path.startswith("searchSpace."):
        for name, member in value.items():
            yield from _fields(member, f"{path}.{name}" if path else name)
    elif path.endswith(".containers") and isinstance(value, list):
        for number, container in enumerate(value):
            yield from _fields(container, f"{path}[{number}]")
    elif value is not None:
        yield path, value
