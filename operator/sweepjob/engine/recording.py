"""Enters a report in its trial: as an interval, as the start of a fold, as a repeat or as a check before training."""

import math
from collections.abc import Iterator

from sweepjob.engine import resuming
from sweepjob.engine.series import MAX_OTHER_METRICS
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import BEFORE_TRAINING, Trial
from sweepjob.metrics.report import Report
from sweepjob.stopping.track import EPOCH, FOLD, LEAST_UPDATES, STEP

_MAX_PROGRESS = 1e30
_TOO_MANY = f"Some metrics were dropped: at most {MAX_OTHER_METRICS} are kept beside the primary."
_STEP_RESTARTS = (
    "`step` restarts within a trial. If each restart begins a fold of a cross-validation, the best trial is only "
    "the one with the luckiest fold: set objective.scoreBy: folds."
)


def record(sweep: Sweep, trial: Trial, report: Report) -> None:
    objective = sweep.spec.objective
    progress = dict(_progress(report, objective.progress_metric or EPOCH))
    value = report.values.get(objective.primary_metric)
    if value is not None and _repeats_the_check(sweep, trial, progress):
        if not trial.attempt.is_joining:
            trial.last_step = None  # The next interval begins a fold.
        return
    if resuming.is_repeat(trial, value, progress, in_folds=objective.score_by == "folds"):
        return
    others = {name: other for name, other in report.values.items() if name != objective.primary_metric}
    if value is None:
        _note_progress(trial, progress)
    elif _precedes_training(sweep, trial, progress):
        trial.others.append(_check_name(sweep), value, min(progress.values()))
        others, value = {} if _is_negative(progress) else others, None
    else:
        _add_interval(sweep, trial, value, progress)

    for name, other in others.items():
        if not trial.others.append(name, other, report.step):
            trial.warn(_TOO_MANY)
    curve = trial.curve
    if objective.score_by != "folds" and curve.count and curve.score_interval == curve.count:
        trial.others.pair_with_score(curve.count, trial.last_step, None if value is None else others)


def count_a_lone_report(sweep: Sweep, trial: Trial) -> None:
    """For a trial that has ended. What looked like a check at step 0 was its result, if no other followed."""
    if not trial.intervals and trial.others.last_step(_check_name(sweep)) == 0:
        value = trial.others.pop(_check_name(sweep))
        _add_interval(sweep, trial, math.nan if value is None else value, {STEP: 0})


def _check_name(sweep: Sweep) -> str:
    return sweep.spec.objective.primary_metric + BEFORE_TRAINING


def _progress(report: Report, metric: str) -> Iterator[tuple[str, float]]:
    for name, progress in ((metric, report.values.get(metric)), (STEP, report.step)):
        if progress is not None and abs(progress) < _MAX_PROGRESS:
            yield name, progress


def _note_progress(trial: Trial, progress: dict[str, float]) -> None:
    """Progress that is reported by itself belongs to the last interval if that has none, and else to the next."""
    curve = trial.curve
    for name in progress.keys() - {STEP}:
        track = curve.track(name)
        if track.last_interval < curve.count and (not track or progress[name] + track.offset > track.last):
            track.mark(curve.count, progress[name])
        else:
            track.upcoming = progress[name]


def _precedes_training(sweep: Sweep, trial: Trial, progress: dict[str, float]) -> bool:
    if trial.curve.count:
        return False
    is_first = not trial.has_check
    return _is_negative(progress) or (is_first and sweep.has_checks and progress.get(STEP) == 0)


def _repeats_the_check(sweep: Sweep, trial: Trial, progress: dict[str, float]) -> bool:
    """A script that checks before it trains does so again in each resumed attempt, and in each fold."""
    is_joining, steps = trial.attempt.is_joining, trial.curve.tracks.get(STEP)
    if not trial.intervals or not (is_joining or sweep.spec.objective.score_by == "folds"):
        return False
    if _is_negative(progress):
        return True
    if not steps or progress.get(STEP) != 0 or trial.others.last_step(_check_name(sweep)) != 0:
        return False
    return steps.first > 0 or (not is_joining and bool(trial.last_step))


def _is_negative(progress: dict[str, float]) -> bool:
    return any(value < 0 for value in progress.values())


def _add_interval(sweep: Sweep, trial: Trial, value: float, progress: dict[str, float]) -> None:
    objective, step = sweep.spec.objective, progress.get(STEP)
    if _reveals_a_check(trial, progress):
        check, trial.curve = trial.curve.without_first()
        trial.others.append(_check_name(sweep), math.nan if check is None else check, 0)
    curve = trial.curve
    if objective.score_by == "folds":
        _follow_folds(trial, progress.get(STEP, progress.get(EPOCH)))
    elif step is not None:
        _follow_steps(sweep, trial, step, progress)
    curve.append(value)

    upcoming = {name: track.upcoming for name, track in curve.tracks.items() if track.upcoming is not None}
    for name, position in (upcoming | progress).items():
        curve.track(name).mark(curve.count, position)
        curve.track(name).upcoming = None
    if objective.score_by == "folds":
        curve.track(FOLD).mark(curve.count, curve.folds)


def _reveals_a_check(trial: Trial, progress: dict[str, float]) -> bool:
    """The first report was one from before training if the steps run 0, 100 or 0, 0, 1, or the epochs 0, 0.25."""
    if trial.intervals > 2 or trial.has_check or trial.resume_from:
        return False
    if trial.intervals == 2:
        return trial.is_at_step_0 and progress.get(STEP) == 1
    at_0 = [name for name, track in trial.curve.tracks.items() if track and track.last == 0 and name in progress]
    return any(0 < progress[name] < 1 if name == EPOCH else progress[name] >= LEAST_UPDATES for name in at_0)


def _follow_folds(trial: Trial, position: float | None) -> None:
    if position is None:
        return
    last, curve = trial.last_step, trial.curve
    # A repeated step is a last evaluation, unless each fold has only that one.
    restarts = last is not None and (position < last or (position == last and curve.fold_start == curve.count))
    if restarts or (last is None and curve.count and trial.has_check):
        curve.begin_fold()
    trial.last_step = position


def _follow_steps(sweep: Sweep, trial: Trial, step: float, progress: dict[str, float]) -> None:
    """Warns of steps that go back and rise again. A lone step back is a closing summary."""
    last, trial.last_step = trial.last_step, step
    steps, epochs = trial.curve.tracks.get(STEP), trial.curve.tracks.get(EPOCH)
    if last is None or not steps or sweep.spec.objective.score_by != "best":
        return
    counts_within_epochs = epochs and progress.get(EPOCH, -math.inf) >= epochs.last > epochs.first
    if last + steps.offset < steps.last and step > last and not counts_within_epochs:
        sweep.warn(_STEP_RESTARTS)
