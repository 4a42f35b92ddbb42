"""Decides how many trials deserve to pass each rung, and whether a trial is among them."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweepjob.api.policies import AdaptivePolicy
from sweepjob.api.trial import TrialPhase, Verdict
from sweepjob.stopping.curve import NO_VALUE, Curve
from sweepjob.stopping.judge import Contender, Contest, falls_short
from sweepjob.stopping.policies.adaptive.tallies import Rung, Tally
from sweepjob.stopping.schedule import Schedule

# These were chosen on the tuning half of benchmarks/search. docs/early-termination.md explains each.
_RUNG_RATIO = 1.33
_PLACES = 1.33
_PLACES_GROWTH = 0.75
_STEPS_IN_A_RUN = 50
_HOME_STRETCH = 0.7
_UNSEEN_LENGTH = 4
_FRONT = 12
_WITNESSES = 3
_HINDSIGHT = 4
_WITNESS_MARGIN = 2.5
_MOST_PASSING = 0.9


class _Cut(NamedTuple):
    """The state of one rung."""

    outlooks: NDArray[np.float64]
    to_go_on: float
    to_resume: float


class Adaptive:
    """Lets a trial past a rung if its outlook there is among the best few, or if it is on course for the best score.

    A rung has fewer places the later it is, and more if the sweep's leaders were far from the front when they
    passed it, or if trials are slow to start. NaN ranks last, and ties survive.
    """

    def __init__(self, policy: AdaptivePolicy, contest: Contest) -> None:
        self.pauses = contest.can_resume
        self._min_trials = policy.min_trials
        self._trials_left = contest.trials_left
        self._rungs = list(_rungs(contest.schedule))
        self._intervals = [rung.interval for rung in self._rungs]
        self._trials: dict[int, Contender] = {}
        self._entered: dict[int, tuple[Curve, int]] = {}
        self._own_trials = 0
        self._losses, self._lengths, self._start_costs = Tally(), Tally(), Tally()
        self._own_losses, self._running_lengths = Tally(), Tally()
        self._full_length = 0
        self._cuts: dict[Rung, _Cut] = {}

    def observe(self, trial: Contender) -> None:
        index, curve = trial.index, trial.curve
        self._own_trials += index >= 0 and index not in self._trials
        self._trials[index] = trial
        self._enter(trial)
        loss = None if curve.score == NO_VALUE else -curve.score
        self._losses.set(index, loss)
        self._own_losses.set(index, loss if index >= 0 and trial.phase is not TrialPhase.FAILED else None)
        self._lengths.set(index, curve.count or None)
        self._running_lengths.set(index, curve.count if trial.phase is TrialPhase.RUNNING else None)
        self._start_costs.set(index, trial.restart_cost)
        if trial.ran_its_course:
            self._full_length = max(self._full_length, curve.count)
        self._cuts.clear()

    def verdict(self, trial: Contender) -> Verdict | None:
        curve, reached = trial.curve, bisect_right(self._intervals, trial.curve.count)
        if not reached or not self._is_time_to_judge(curve.count):
            return None
        rung = self._rungs[reached - 1]
        was_resumed_here = trial.verdict is not None and trial.verdict.interval == rung.interval
        if was_resumed_here or len(rung.rows) < self._min_trials or trial.index not in rung.rows:
            return None
        cut, row = self._cut(rung), rung.rows[trial.index]
        score, outlook = rung.scores[row], float(cut.outlooks[row])
        if not falls_short(outlook, cut.to_go_on):
            return None
        run_length = self._longest * (1 if self._knows_run_length else _UNSEEN_LENGTH)
        to_catch_up = self._best_score - rung.gain_to_come(curve, run_length)
        if not falls_short(score, to_catch_up):
            return None
        needed = min(cut.to_go_on - (outlook - score if outlook != score else 0), to_catch_up)
        if needed - score < trial.uncertainty:
            return None
        return Verdict(
            policy="adaptive", interval=rung.interval, value=curve.unsigned(score), threshold=curve.unsigned(needed)
        )

    def to_resume(self, free_slots: int) -> Sequence[int]:
        return list(islice(self._worth_resuming(), free_slots))

    def _worth_resuming(self) -> Iterator[int]:
        """The sweep's best trial, so that it ends with a finished model, and then the furthest first."""
        best = self._own_losses.entries[0][1] if self._own_losses.entries else None
        if best is not None and self._trials[best].phase is TrialPhase.PAUSED:
            yield best
        for rung in reversed(self._rungs):
            if rung.rows and (waiting := np.array(rung.waiting, bool)).any():
                cut = self._cut(rung)
                rows = np.flatnonzero(waiting & (cut.outlooks >= cut.to_resume) & (cut.outlooks > NO_VALUE))
                indices = np.array(rung.indices)[rows]
                yield from (
                    int(index) for index in indices[np.lexsort((indices, -cut.outlooks[rows]))] if index != best
                )

    def _enter(self, trial: Contender) -> None:
        curve, entered = self._entered.get(trial.index, (trial.curve, 0))
        if entered:
            self._rungs[entered - 1].set_waiting(trial.index, False)
        if curve is not trial.curve:
            for rung in self._rungs[:entered]:
                rung.remove(trial.index)
            entered = 0
        reached = bisect_right(self._intervals, trial.curve.count)
        for rung in self._rungs[entered:reached]:
            rung.add(trial.index, trial.curve)
        if reached:
            self._rungs[reached - 1].set_waiting(trial.index, trial.phase is TrialPhase.PAUSED)
        self._entered[trial.index] = trial.curve, reached

    @property
    def _best_score(self) -> float:
        return -self._losses.quantile(0, math.inf)

    @property
    def _longest(self) -> float:
        """Once a trial has run its course, one that got further and then broke off says nothing of a run's length."""
        if self._full_length:
            return max(self._full_length, self._running_lengths.quantile(1, 1))
        return self._lengths.quantile(1, 1)

    @property
    def _knows_run_length(self) -> bool:
        return self._full_length >= self._longest

    @property
    def _step(self) -> float:
        """The least training worth judging, in intervals. It makes the rule the same however often trials report."""
        return max(1, self._longest / _STEPS_IN_A_RUN)

    def _is_time_to_judge(self, count: int) -> bool:
        longest = self._longest
        if self._knows_run_length:
            return self._step <= count <= _HOME_STRETCH * longest
        # Nobody knows yet how long a run is, so a sweep with few trials must not use them up on its first moments.
        used = self._own_trials / max(1, self._own_trials + self._trials_left())
        return count >= max(self._step, min(used, 0.5) * longest)

    def _cut(self, rung: Rung) -> _Cut:
        if rung not in self._cuts:
            outlooks = rung.outlooks(self._best_score)
            start_cost = self._start_costs.quantile(0.5, 0)
            places = max(self._usual_places(rung, start_cost), self._places_in_hindsight(rung, outlooks))
            # Going on is free, but resuming pays for another start.
            resumed = places * rung.interval / (rung.interval + start_cost)
            rows = [len(outlooks) - min(max(round(count), 1), len(outlooks)) for count in (places, resumed)]
            self._cuts[rung] = _Cut(outlooks, *np.partition(outlooks, rows)[rows].tolist())
        return self._cuts[rung]

    def _usual_places(self, rung: Rung, start_cost: float) -> float:
        # The more that a first look at a new trial costs, the longer the present ones deserve.
        first_look = max(self._step, self._intervals[0]) + start_cost
        trials = len(self._lengths.entries)
        return _PLACES * math.pow(trials, _PLACES_GROWTH) * math.sqrt(self._step * first_look) / rung.interval

    def _places_in_hindsight(self, rung: Rung, outlooks: NDArray[np.float64]) -> float:
        """Enough that the sweep's leaders would have passed with room to spare, going by those now far beyond."""
        front = (index for _, index in self._losses.entries[:_FRONT] if index in rung.rows)
        witnesses = [index for index in front if self._trials[index].curve.count >= _HINDSIGHT * rung.interval]
        ranks = [1 + np.count_nonzero(outlooks > outlooks[rung.rows[index]]) for index in witnesses[:_WITNESSES]]
        return min(_WITNESS_MARGIN * (geometric_mean(ranks) - 1), _MOST_PASSING * len(outlooks)) if ranks else 0


def _rungs(schedule: Schedule) -> Iterator[Rung]:
    """By default at 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36 and so on."""
    judged, position = schedule.judged, 0

    def half(interval: int) -> int:
        exact = (interval + 1) // 2
        return exact if schedule.keeps(exact) else judged[bisect_left(judged, exact)]

    while position < len(judged):
        interval = judged[position]
        yield Rung(interval, half(interval), half(half(interval)))
        position = bisect_left(judged, interval * _RUNG_RATIO)
