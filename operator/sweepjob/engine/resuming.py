"""Joins a resumed attempt's reports to the curve so far, so that none is lost and none counts twice."""

from sweepjob.engine.trial import Trial
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.track import STEP


def is_repeat(trial: Trial, value: float | None, progress: dict[str, float], *, in_folds: bool) -> bool:
    """Whether an earlier attempt made this report. `value` is its primary metric, if it holds that."""
    attempt, step = trial.attempt, progress.get(STEP)
    if attempt.is_joining and _starts_again(trial.curve, step):
        if value is None:
            return False
        _join(trial, value, progress, in_folds)
    if value is not None:
        attempt.is_joining = False
    if attempt.repeats:
        attempt.repeats -= value is not None
        return True
    if step is None or attempt.resumed_after_step is None:
        return False
    is_old = step <= attempt.resumed_after_step
    # From here on the steps are the attempt's own, also if a later fold takes them back.
    if value is not None and (not is_old or (in_folds and step == attempt.resumed_after_step)):
        attempt.resumed_after_step = None
    return is_old


def _starts_again(curve: Curve, step: float | None) -> bool:
    """The step does not tell where in the curve this attempt takes over."""
    steps = curve.tracks.get(STEP)
    return step is None or (steps is not None and bool(steps) and step <= steps.first)


def _join(trial: Trial, value: float, progress: dict[str, float], in_folds: bool) -> None:
    curve = trial.curve
    trial.attempt.resumed_after_step = None
    trial.attempt.repeats = repeats = curve.count + 1 - _interval_of(curve, value, progress, in_folds)
    if in_folds:
        return
    for name, position in progress.items():
        if (track := curve.tracks.get(name)) and position <= track.first:
            track.offset = track.last + (track.gap or 1) * (1 - repeats) - position
    trial.last_step = None


def _interval_of(curve: Curve, value: float, progress: dict[str, float], in_folds: bool) -> int:
    """Which interval of the curve an attempt's first report is."""
    new = curve.count + 1
    counters = [(track, progress[name]) for name, track in curve.tracks.items() if name in progress and track]
    counters = [(track, position) for track, position in counters if not track.is_coarse]
    if not counters:
        return new
    for track, position in counters:
        if position > track.first and not in_folds:
            return new if position > track.last else round(track.interval_at(position))
    # Every counter is back at its start. Only the value tells a script that counts afresh from one that trains afresh.
    signed = curve.signed(value)
    values = {interval: point.value for interval, point in curve.points()}
    if len(same := [interval for interval, known in values.items() if known == signed]) == 1:
        return same[0]
    first = values.pop(1)
    is_like_the_start = all(first < known and abs(signed - first) < abs(signed - known) for known in values.values())
    return 1 if values and is_like_the_start and not in_folds else new
