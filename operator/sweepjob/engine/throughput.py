"""Chooses `trialsEach: auto`: climbs a ladder of crowds for as long as a rung adds progress, and keeps checking.

A rung's gain is the slope of log throughput over log crowd between it and the next: 1 if neighbours cost a trial
nothing, and 0 if they only take turns. Trials differ in speed far more than rungs do, so each has its own term in the
fit. The best evidence is then a trial that has run in different crowds.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

lazy import numpy as np
lazy from numpy.typing import NDArray

from sweepjob.api.spec import MAX_TRIALS_EACH
from sweepjob.engine.trial import Trial

_RUNGS = (1, 2, 4, 8, 16, MAX_TRIALS_EACH)
_WORTHWHILE_GAIN = 0.1
"""More trials at once need more memory, and the sampler knows less when it draws them."""
_PRIOR_GAIN, _PRIOR_DOUBT = 0.5, 0.5
_KINSHIP = 0.5
"""The correlation of neighbouring rungs' gains. Without it, luck would carry a climb across a whole plateau."""
_FORGOTTEN = 0.8 * _PRIOR_DOUBT
_PRIOR_NOISE, _PRIOR_SPREAD = 0.1, 0.4
"""In log seconds: among one trial's intervals, and among trials."""
_SHORTEST_SAMPLE = 0.3
"""Reports travel in batches, which blurs shorter times."""
_BLURRED_SAMPLE = 10
"""Reports are heard late while a larger crowd is being started, which would make the time after look short."""
_REMEMBERED = 600
_SAMPLES_UNTIL_RETRY = 200
"""After memory ran out, that crowd is tried again this much later, as the trials may have changed."""


class _Sample(NamedTuple):
    trial: int
    crowd: float
    seconds: float
    intervals: int


class _Gains(NamedTuple):
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]


class Throughput:
    def __init__(self, choice: int) -> None:
        self._rung = max(rung for rung, crowd in enumerate(_RUNGS) if crowd <= choice)
        self._starts: deque[_Sample] = deque(maxlen=_REMEMBERED // 3)
        self._training: deque[_Sample] = deque(maxlen=_REMEMBERED)
        self._seen = self._seen_here = self._seen_at_choice = 0
        self._ceiling, self._ceiling_until = MAX_TRIALS_EACH, 0
        self._starts_seen = 0
        self._climbed_at = self._settled_at = 0.0

    @property
    def choice(self) -> int:
        ceiling = self._ceiling if self._seen < self._ceiling_until else MAX_TRIALS_EACH
        return min(_RUNGS[self._rung], ceiling)

    def overflowed(self, crowd: int) -> None:
        self._ceiling, self._ceiling_until = min(self.choice, crowd - 1), self._seen + _SAMPLES_UNTIL_RETRY

    def lift_ceiling(self) -> None:
        """A trial has run out of memory by itself, so the crowd was not to blame."""
        self._ceiling_until = 0

    def observe(self, trial: Trial, now: float) -> None:
        """For each trial that has just reported."""
        attempt, own = trial.attempt, trial.own_time(now)
        if attempt.sharing is None or trial.running_since is None or not trial.intervals:
            return
        since, own_before, intervals = attempt.mark or (trial.running_since, 0, trial.intervals - 1)
        is_start = attempt.mark is None
        if not is_start and (now - since < _SHORTEST_SAMPLE or trial.intervals <= intervals):
            return
        attempt.mark = now, own, trial.intervals
        self._starts_seen += is_start
        if self._settled_at < self._climbed_at < since:
            self._settled_at = now
        is_blurred = now - since < _BLURRED_SAMPLE and (since < self._settled_at or self._settled_at < self._climbed_at)
        # The first two starts pay for the imports.
        if own > own_before and (self._starts_seen > 2 if is_start else not is_blurred):
            sample = _Sample(trial.index, (now - since) / (own - own_before), now - since, trial.intervals - intervals)
            (self._starts if is_start else self._training).append(sample)
            self._count(sample, now)

    def _count(self, sample: _Sample, now: float) -> None:
        crowd = _RUNGS[self._rung]
        self._seen += 1
        self._seen_here += 0.8 * crowd <= sample.crowd <= 1.2 * crowd
        # Memory or a limit may keep the crowd from ever being reached.
        is_measured = self._seen_here > crowd
        if is_measured or self._seen - self._seen_at_choice > 20 * crowd:
            self._rung += (direction := self._direction(may_climb=is_measured))
            self._climbed_at = now if direction > 0 else self._climbed_at
            self._seen_here, self._seen_at_choice = 0, self._seen

    def _direction(self, *, may_climb: bool) -> int:
        margin, doubt = self._margins()
        here = self._rung
        can_climb = may_climb and here < len(margin)
        # Gains shrink from rung to rung, so a sure one above vouches for all below.
        if can_climb and margin[here] > 2 * doubt[here]:
            return 1
        if here and (any(margin[:here] < doubt[:here] / 2) or doubt[here - 1] > _FORGOTTEN):
            return -1  # If it is only in doubt, the next decision comes back up with more evidence.
        return int(can_climb and margin[here] + doubt[here] > 0)

    def _margins(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """By how much the mean gain is worthwhile: from each lower rung up to this one, and then over each rung."""
        gains, here = self._gains(), self._rung
        spans = np.eye(len(gains.mean))
        spans[:here, :here] = np.triu(np.ones((here, here)))
        spans /= spans.sum(axis=1, keepdims=True)
        return spans @ gains.mean - _WORTHWHILE_GAIN, np.sqrt((spans @ gains.covariance @ spans.T).diagonal())

    def _gains(self) -> _Gains:
        """Starting and training scale differently, and each counts by the time that recent trials spent on it."""
        phases = [samples for samples in (self._starts, self._training) if samples]
        recent = {sample.trial for sample in self._starts} & {sample.trial for sample in self._training}
        seconds = np.array([sum(one.seconds for one in each if one.trial in recent or not recent) for each in phases])
        shares, fits = seconds / seconds.sum(), [_fit(samples) for samples in phases]
        return _Gains(shares @ [fit.mean for fit in fits], np.tensordot(shares**2, [fit.covariance for fit in fits], 1))


def _fit(samples: Sequence[_Sample]) -> _Gains:
    """A Bayesian linear regression with a random intercept for each trial."""
    indices, crowds, seconds, intervals = np.array(samples, dtype=float).T
    rungs = np.log(_RUNGS)
    climbed = np.clip(np.log(crowds)[:, None] - rungs[:-1], 0, np.diff(rungs))
    rows = np.column_stack([climbed, np.ones(len(samples)), np.log(crowds * intervals / seconds)])
    _, owner, counts = np.unique(indices, return_inverse=True, return_counts=True)
    between = np.zeros((len(counts), rows.shape[1]))
    np.add.at(between, owner, rows / counts[owner, None])
    within = rows - between[owner]

    steps = np.arange(climbed.shape[1])
    prior = np.diag([*np.zeros(len(steps)), 1e-6])
    prior[:-1, :-1] = np.linalg.inv(_PRIOR_DOUBT**2 * _KINSHIP ** abs(steps[:, None] - steps))
    noise, spread = _PRIOR_NOISE**2, _PRIOR_SPREAD**2
    for _ in range(4):
        moments = within.T @ within / noise + between.T @ (between / (spread + noise / counts)[:, None])
        covariance = np.linalg.inv(moments[:-1, :-1] + prior)
        mean = covariance @ (moments[:-1, -1] + prior.sum(axis=1) * _PRIOR_GAIN)
        errors_within, errors_between = (part[:, :-1] @ mean - part[:, -1] for part in (within, between))
        noise = (errors_within @ errors_within + 2 * _PRIOR_NOISE**2) / (len(samples) - len(counts) + 2)
        spread = (errors_between @ errors_between + 2 * _PRIOR_SPREAD**2) / (len(counts) + 1)
    return _Gains(mean[:-1], covariance[:-1, :-1])
