"""What every executor promises. A subclass of `ExecutorContract` gives a `bench` fixture for one of them.

A bench has `executor`, `prepare(index, values, ending)`, which gives an attempt whose trainer reports those values and
then will "complete", "fail" or "go on", `turn()`, which lets a moment pass, and `has_trainers()`.
"""

import pytest

from sweepjob.engine import events
from sweepjob.engine.executor import Found
from tests.support.waiting import eventually

_ENDINGS = (events.Completed, events.Failed, events.Interrupted, events.Concluded, events.Gone)


class Witness:
    """Takes the engine's place at the other end of a channel."""

    wants_reports = True
    reports_stored = 0

    def __init__(self):
        self.told, self.values = [], []

    @property
    def reports_taken(self):
        return len(self.values)

    def tell(self, event):
        assert not self.count(events.Gone) or isinstance(event, events.Noted), "it spoke after it was gone"
        if isinstance(event, events.Reported):
            new = event.reports[0 if event.first is None else len(self.values) - event.first :]
            assert not (new and self.endings), "a report came after the outcome"
            self.values += [report.values["accuracy"] for report in new]
        elif isinstance(event, events.Replayed):
            self.values.append(event.point.value)
        self.told.append(event)

    def hurry(self):
        pass

    def count(self, kind):
        return sum(isinstance(event, kind) for event in self.told)

    @property
    def endings(self):
        return [event for event in self.told if isinstance(event, _ENDINGS)]


def start(bench, values, ending, index=0):
    attempt, witness = bench.prepare(index, values, ending), Witness()
    bench.executor.start(attempt, witness)
    return attempt, witness


def until(bench, condition):
    eventually(lambda: bench.turn() or condition(), interval=0.01)


def halt(bench, attempt, witness, *, is_pause=False):
    bench.executor.halt(attempt, is_pause=is_pause)
    until(bench, lambda: witness.count(events.Gone))
    bench.turn()
    assert witness.count(events.Gone) == 1


def is_failure(outcome):
    return outcome.phase == "Failed" if isinstance(outcome, events.Concluded) else isinstance(outcome, events.Failed)


class ExecutorContract:
    @pytest.mark.parametrize("ending", ["complete", "fail"])
    def test_it_tells_the_start_every_report_and_one_outcome(self, bench, ending):
        attempt, witness = start(bench, [0.1, 0.3, 0.2], ending)
        until(bench, lambda: witness.endings)
        halt(bench, attempt, witness)
        outcome, _ = witness.endings
        assert (witness.count(events.Started), witness.values) == (1, [0.1, 0.3, 0.2])
        assert not isinstance(outcome, events.Interrupted)
        assert is_failure(outcome) == (ending == "fail")

    @pytest.mark.parametrize("is_pause", [False, True])
    def test_a_halted_attempt_is_gone_and_has_no_outcome(self, bench, is_pause):
        attempt, witness = start(bench, [0.1], "go on")
        until(bench, lambda: witness.values)
        assert witness.endings == []
        assert bench.has_trainers()
        halt(bench, attempt, witness, is_pause=is_pause)
        assert (len(witness.endings), bench.has_trainers()) == (1, False)

    def test_an_attempt_can_be_halted_as_soon_as_it_is_started(self, bench):
        attempt, witness = start(bench, [0.1], "go on")
        halt(bench, attempt, witness)
        assert len(witness.endings) == 1

    def test_attempts_do_not_disturb_each_other(self, bench):
        loser, lost = start(bench, [0.1], "go on")
        winner, won = start(bench, [0.8, 0.9], "complete", index=1)
        halt(bench, loser, lost)
        until(bench, lambda: won.endings)
        halt(bench, winner, won)
        assert (won.values, is_failure(won.endings[0])) == ([0.8, 0.9], False)

    def test_it_recovers_nothing_that_it_never_ran(self, bench):
        attempt, witness = bench.prepare(0, [0.1], "go on"), Witness()
        assert bench.executor.recover(attempt, witness, is_live=True) is Found.NOTHING
        assert witness.told == []
