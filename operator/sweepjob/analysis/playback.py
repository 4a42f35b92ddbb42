"""A runner whose trainers are recordings: the engine decides, and each trial repeats its curve at its own pace."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import median

from sweepjob.api.base import Parameters
from sweepjob.api.policies import Policy
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import MAX_TRIALS, Limits, Objective, Sampling
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.engine import attempts
from sweepjob.engine.instant import settle
from sweepjob.engine.pace import Pace
from sweepjob.engine.records import from_record
from sweepjob.engine.savings import FullRun
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.engine.trial import Trial
from sweepjob.stopping.curve import Point
from sweepjob.stopping.schedule import Schedule

OUTLIVED = "OutlivedRecording"
"""The reason of a trial that the policy let run past the point where the real sweep had stopped it."""

_DECISIONS_PER_INTERVAL = 8


class Recording:
    """What one trial did, and how fast."""

    def __init__(self, record: SweepTrial, objective: Objective, schedule: Schedule, full: FullRun) -> None:
        self.record = record
        trial = from_record(record, objective, schedule)
        self.curve = trial.curve
        self.is_cut_short = trial.reason == TrialReason.EARLY_TERMINATED
        self.pace = trial.pace or _assumed_pace(trial, full)

    def reports(self, judged: Sequence[int]) -> Iterator[tuple[int, Point]]:
        """A long curve was thinned. At a judged interval that is missing, the last recorded point stands in."""
        wanted = iter(judged)
        due, previous = next(wanted, None), None
        for interval, point in self.curve.points():
            while due is not None and due <= interval:
                if due < interval and previous:
                    yield due, previous
                due = next(wanted, None)
            yield interval, point
            previous = point


def _assumed_pace(trial: Trial, full: FullRun) -> Pace:
    """For a trial with too few reports to have a pace of its own."""
    intervals = max(1, trial.intervals)
    interval = min(full.interval_seconds, trial.running_seconds / intervals)
    return Pace(trial.running_seconds - intervals * interval, interval)


def play(result: SweepResult, recordings: Sequence[Recording], policy: Policy, slots: int) -> Sweep:
    """Runs the recorded trials in their order. In the returned sweep, a trial's index is its recording's position."""
    spec = result.sweep.spec.model_copy(
        update={
            "early_termination": policy,
            "sampling": Sampling(algorithm="random"),
            # The other limits have had their effect: they decided which trials there are, and where some end.
            "limits": Limits(
                max_total_trials=len(recordings), max_concurrent_trials=slots, max_failed_trials=MAX_TRIALS
            ),
            "warm_start": None,
            "suspend": False,
            "cancel": False,
        }
    )
    sweep = Sweep(with_seed(SweepJob(metadata=result.sweep.metadata, spec=spec)))
    _Playback(sweep, recordings).run()
    return sweep


class _Tape:
    """A recording as it is being played."""

    def __init__(self, recording: Recording, judged: Sequence[int]) -> None:
        self.recording = recording
        self.reports = recording.reports(judged)
        self.upcoming = next(self.reports, None)


class _Playback:
    def __init__(self, sweep: Sweep, recordings: Sequence[Recording]) -> None:
        judged = Schedule(sweep.spec.early_termination).judged
        self._sweep = sweep
        self._tapes = [_Tape(recording, judged) for recording in recordings]
        self._events: list[tuple[float, int, Trial, int]] = []
        """When which attempt of which trial next does something."""
        self._order = count()
        self._now = 0.0
        # A decision looks at every running trial, so reports that arrive almost together share one.
        self._window = median(recording.pace.interval for recording in recordings) / _DECISIONS_PER_INTERVAL

    def run(self) -> None:
        self._settle()
        while self._events:
            until = self._events[0][0] + self._window
            while self._events and self._events[0][0] <= until:
                due, _, trial, attempt = heapq.heappop(self._events)
                if trial.phase is TrialPhase.RUNNING and trial.attempt.number == attempt:
                    self._now = due
                    self._step(trial)
            self._settle()

    def _settle(self) -> None:
        settle(self._sweep, self._now, on_start=self._start, draw=self._next_parameters)

    def _next_parameters(self) -> Parameters:
        return self._tapes[self._sweep.next_index].recording.record.spec.parameters

    def _start(self, trial: Trial) -> None:
        recording = self._tapes[trial.index].recording
        trial.curve.tracks = recording.curve.tracks
        self._expect(trial, recording.pace.startup)

    def _expect(self, trial: Trial, delay: float = 0) -> None:
        tape = self._tapes[trial.index]
        intervals = tape.upcoming[0] - trial.intervals if tape.upcoming else 1
        due = self._now + delay + intervals * tape.recording.pace.interval
        heapq.heappush(self._events, (due, next(self._order), trial, trial.attempt.number))

    def _step(self, trial: Trial) -> None:
        tape = self._tapes[trial.index]
        if tape.upcoming:
            trial.curve.advance(*tape.upcoming)
            if not trial.attempt.reports:
                trial.first_report_seconds = sum(tape.recording.pace)
            trial.attempt.reports += 1
            self._sweep.changed(trial)
            tape.upcoming = next(tape.reports, None)
            # A curve that was cut short stays until its next report is due: the policy may still stop it here.
            if tape.upcoming or tape.recording.is_cut_short:
                self._expect(trial)
                return
        reason = OUTLIVED if tape.recording.is_cut_short else None
        attempts.finish(self._sweep, trial, self._now, tape.recording.record.status.phase, reason)
        attempts.release(self._sweep, trial)
