"""The executor whose trainers are recordings: the engine decides, and each trial repeats its curve at its own pace."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import median

from sweepjob.api.expressions import RandInt
from sweepjob.api.policies import Policy
from sweepjob.api.reasons import TrialReason
from sweepjob.api.result import SweepResult
from sweepjob.api.spec import MAX_TRIALS, Limits, Objective, Sampling
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialStatus
from sweepjob.engine import events
from sweepjob.engine.driver import Drawn, Driver, Host, with_seed
from sweepjob.engine.executor import Attempt, Channel, Executor
from sweepjob.engine.records import from_record
from sweepjob.engine.savings import FullRun, Pace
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
        self.pace = trial.pace or _assumed_pace(record.status, full)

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


def _assumed_pace(trial: TrialStatus, full: FullRun) -> Pace:
    """For a trial with too few reports to have a pace of its own."""
    intervals = max(1, trial.intervals)
    interval = min(full.interval_seconds, trial.running_seconds / intervals)
    return Pace(trial.running_seconds - intervals * interval, interval)


def play(result: SweepResult, recordings: Sequence[Recording], policy: Policy, slots: int) -> Driver:
    """Runs the recorded trials in their order. In the result, a trial's index is its recording's position."""
    spec = result.sweep.spec.model_copy(
        update={
            "early_termination": policy,
            # The real space may have been edited, and need not hold them all.
            "search_space": {"position": RandInt(upper=len(recordings))},
            "sampling": Sampling(algorithm="random"),
            # The other limits have had their effect: they decided which trials there are, and where some end.
            "limits": Limits(
                max_total_trials=len(recordings), max_concurrent_trials=slots, max_failed_trials=MAX_TRIALS
            ),
            "workers": None,
            "warm_start": None,
            "suspend": False,
            "cancel": False,
        }
    )
    playback = Playback(recordings, Schedule(policy).judged)
    recorded = (Drawn({"position": position}) for position in range(len(recordings)))
    host = Host(playback, clock=lambda: playback.now, draw=lambda _: next(recorded))
    driver = Driver(host, with_seed(SweepJob(metadata=result.sweep.metadata, spec=spec)))
    driver.settle()
    while playback.pass_time():
        driver.settle()
    return driver


class _Tape:
    """A recording as it is being played."""

    def __init__(self, recording: Recording, judged: Sequence[int]) -> None:
        self.recording = recording
        self.reports = recording.reports(judged)
        self.upcoming = next(self.reports, None)
        self.played = 0


class Playback(Executor):
    def __init__(self, recordings: Sequence[Recording], judged: Sequence[int]) -> None:
        self._tapes = [_Tape(recording, judged) for recording in recordings]
        self._running: dict[Attempt, Channel] = {}
        self._agenda: list[tuple[float, int, Attempt]] = []
        self._order = count()
        # A decision looks at every running trial, so reports that arrive almost together share one.
        self._window = median(recording.pace.interval for recording in recordings) / _DECISIONS_PER_INTERVAL
        self.now = 0.0

    def start(self, attempt: Attempt, channel: Channel) -> None:
        self._running[attempt] = channel
        channel.tell(events.Started())
        self._expect(attempt, self._tapes[attempt.index].recording.pace.startup)

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        if channel := self._running.pop(attempt, None):
            channel.tell(events.Gone())

    def pass_time(self) -> bool:
        """False if nothing was left to happen."""
        if not self._agenda:
            return False
        until = self._agenda[0][0] + self._window
        while self._agenda and self._agenda[0][0] <= until:
            due, _, attempt = heapq.heappop(self._agenda)
            if attempt in self._running:
                self.now = due
                self._play(attempt)
        return True

    def _expect(self, attempt: Attempt, delay: float = 0) -> None:
        tape = self._tapes[attempt.index]
        intervals = tape.upcoming[0] - tape.played if tape.upcoming else 1
        due = self.now + delay + intervals * tape.recording.pace.interval
        heapq.heappush(self._agenda, (due, next(self._order), attempt))

    def _play(self, attempt: Attempt) -> None:
        tape, channel = self._tapes[attempt.index], self._running[attempt]
        recording = tape.recording
        if tape.upcoming:
            channel.tell(events.Replayed(recording.curve, *tape.upcoming))
            tape.played, tape.upcoming = tape.upcoming[0], next(tape.reports, None)
            # A curve that was cut short stays until its next report is due: the policy may still stop it here.
            if tape.upcoming or recording.is_cut_short:
                self._expect(attempt)
                return
        channel.tell(events.Concluded(recording.record.status.phase, OUTLIVED if recording.is_cut_short else None))
        self.halt(attempt, is_pause=False)
