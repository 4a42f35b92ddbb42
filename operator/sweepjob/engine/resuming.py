"""Joins a resumed attempt's reports to the curve so far, so that none is lost and none counts twice."""

from sweepjob.engine.trial import Trial
from sweepjob.stopping.curve import Curve
from sweepjob.stopping.track import EPOCH, STEP


def is_repeat(trial: Trial, value: float | None, progress: dict[str, float], *, in_folds: bool) -> bool:
    """Whether an earlier attempt made this report. `value` is its primary metric, if it holds that."""
    attempt, step = trial.attempt, progress.get(STEP)
    if attempt.is_joining and attempt.repeats:
        if value is not None:
            _check_the_guess(trial, value, progress, in_folds)
    elif attempt.is_joining and _starts_again(trial.curve, step):
        if value is None:
            return False
        _join(trial, value, progress, in_folds)
    elif value is not None:
        attempt.is_joining = False
    if attempt.repeats:
        attempt.repeats -= value is not None
        attempt.is_joining &= attempt.repeats > 0
        return True
    if step is None or attempt.resumed_after_step is None:
        return False
    # Steps may count within an epoch, and a new epoch is new at any step.
    epochs = trial.curve.tracks.get(EPOCH)
    is_new_epoch = epochs and EPOCH in progress and progress[EPOCH] + epochs.offset > epochs.last
    is_old = step <= attempt.resumed_after_step and not is_new_epoch
    # From here on the steps are the attempt's own, also if a later fold takes them back.
    if value is not None and (not is_old or (in_folds and step == attempt.resumed_after_step)):
        attempt.resumed_after_step = None
    return is_old


def _starts_again(curve: Curve, step: float | None) -> bool:
    """The step does not tell where in the curve this attempt takes over."""
    steps = curve.tracks.get(STEP)
    return step is None or (steps is not None and bool(steps) and step <= steps.first)


def _join(trial: Trial, value: float, progress: dict[str, float], in_folds: bool) -> None:
    curve, attempt = trial.curve, trial.attempt
    interval, attempt.is_joining = _interval_of(curve, value, progress, in_folds)
    attempt.resumed_after_step, attempt.repeats = None, curve.count + 1 - interval
    if in_folds:
        return
    for name, position in progress.items():
        if (track := curve.tracks.get(name)) and position <= track.first:
            track.offset = track.last + (track.gap or 1) * (1 - attempt.repeats) - position
    trial.last_step = None


def _check_the_guess(trial: Trial, value: float, progress: dict[str, float], in_folds: bool) -> None:
    """An attempt that was placed by an equal value repeats the curve only for as long as its values stay equal."""
    curve, attempt = trial.curve, trial.attempt
    known = curve.at(curve.count + 1 - attempt.repeats)
    if known is None or known.value == curve.signed(value):
        return
    attempt.is_joining, attempt.repeats = False, 0
    for name, position in () if in_folds else progress.items():
        if track := curve.tracks.get(name):
            track.offset = track.last + (track.gap or 1) - position


def _interval_of(curve: Curve, value: float, progress: dict[str, float], in_folds: bool) -> tuple[int, bool]:
    """Which interval of the curve an attempt's first report is, and whether only an equal value says so."""
    new = curve.count + 1
    counters = [(track, progress[name]) for name, track in curve.tracks.items() if name in progress and track]
    counters = [(track, position) for track, position in counters if not track.is_coarse]
    if not counters:
        return new, False
    for track, position in counters:
        if position > track.first and not in_folds:
            return new if position > track.last else round(track.interval_at(position)), False
    # Every counter is back at its start. Only the value tells a script that counts afresh from one that trains afresh.
    signed = curve.signed(value)
    values = {interval: point.value for interval, point in curve.points()}
    if len(same := [interval for interval, known in values.items() if known == signed]) == 1:
        return same[0], True
    first = values.pop(1)
    is_like_the_start = all(first < known and abs(signed - first) < abs(signed - known) for known in values.values())
    return 1 if values and is_like_the_start and not in_folds else new, False
