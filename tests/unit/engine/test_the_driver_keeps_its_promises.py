"""What executors, journals and hosts rely on. Here nothing happens until the test makes it happen."""

from concurrent.futures import Future

import pytest

from sweepjob.engine import events
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Executor, Found
from sweepjob.engine.journal import Urgency
from sweepjob.metrics.report import Report
from tests.support.engine import sweep_job


class Desk(Executor):
    """Is executor, journal and host. `calls` has each call to the executor, with the trial and the attempt's number."""

    most_uncreated = 1

    def __init__(self, job=None, records=None, draw=None, **spec):
        self.job, self.records = job or with_seed(sweep_job(**{"total": 1} | spec)), records or {}
        self.calls, self.attempts, self.channels, self.behind = [], {}, {}, {}
        self.now, self.is_awake = 100.0, False
        host = Host(self, lambda: self.now, self, self.wake)
        self.driver = Driver(host._replace(draw=draw or host.draw), self.job, self.records.values())

    def start(self, attempt, channel):
        self.calls.append(("start", attempt.index, attempt.number))
        self.attempts[attempt.index], self.channels[attempt.index] = attempt, channel

    def halt(self, attempt, *, is_pause):
        self.calls.append(("pause" if is_pause else "halt", attempt.index, attempt.number))

    def look(self, attempt, *, with_text):
        self.calls.append(("look", attempt.index, attempt.number))

    def recover(self, attempt, channel, *, is_live):
        self.channels[attempt.index] = channel
        return self.found

    def note(self, entry):
        self.behind[entry.index] = entry

    def wake(self):
        self.is_awake = True

    def store(self):
        while self.behind:
            index, entry = self.behind.popitem()
            draft = entry.draft()
            self.records[index] = draft.record
            draft.confirm()

    def settle(self):
        """Steps and stores until all is done, and gives the calls since it last did."""
        while self.driver.step() or self.behind:
            self.store()
        calls, self.calls, self.is_awake = self.calls, [], False
        return calls

    def tell(self, *told, index=0):
        for event in told:
            self.channels[index].tell(event)

    def restarted(self, found):
        desk = Desk(self.job, dict(self.records))
        desk.found = found
        desk.driver.recover(stopped_at=self.now)
        return desk

    def stored(self, index=0):
        return self.records[index].status


def running(**spec):
    desk = Desk(**spec)
    desk.settle()
    for index in desk.channels:
        desk.tell(events.Started(), index=index)
    desk.settle()
    return desk


def scores(*values):
    return events.Reported([Report({"score": value}) for value in values])


def test_a_seed_that_was_drawn_is_kept():
    job = with_seed(sweep_job(sampling={"algorithm": "random"}))
    assert with_seed(job).status.seed == job.status.seed


class TestRecordFirstActSecond:
    def test_a_trial_neither_starts_nor_counts_nor_has_a_successor_before_its_record_exists(self):
        desk = Desk(total=2)
        desk.driver.step()
        assert (desk.calls, list(desk.behind), desk.driver.status().trials.total) == ([], [0], 0)
        desk.store()
        assert (desk.calls, desk.is_awake, desk.driver.status().trials.total) == ([("start", 0, 1)], True, 1)

    def test_a_stop_is_stored_at_once_and_only_then_carried_out(self):
        desk = running()
        desk.driver.request_stop(0)
        desk.driver.step()
        assert (desk.calls, desk.driver.entry(0).urgency) == ([], Urgency.AT_ONCE)
        desk.store()
        assert desk.calls == [("halt", 0, 1)]

    def test_a_record_that_was_deleted_is_stored_again(self):
        desk = running()
        entry = desk.driver.entry(0)
        entry.lose()
        assert (entry.exists, entry.urgency) == (False, Urgency.AT_ONCE)
        entry.created()
        assert entry.urgency is Urgency.AT_ONCE
        entry.draft().confirm()
        assert entry.urgency is None

    def test_a_report_that_comes_during_a_write_is_not_taken_as_stored(self):
        desk = running()
        entry, channel = desk.driver.entry(0), desk.channels[0]
        desk.tell(scores(0.1))
        desk.driver.step()
        draft = entry.draft()
        desk.tell(scores(0.2))
        desk.driver.step()
        draft.confirm()
        assert (channel.reports_taken, channel.reports_stored, entry.urgency) == (2, 1, Urgency.PROGRESS)
        channel.hurry()
        assert entry.urgency is Urgency.NEWS

    def test_a_finished_trials_record_takes_no_stop_request(self):
        desk = running()
        desk.tell(scores(0.5), events.Completed(), events.Gone())
        desk.settle()
        desk.driver.request_stop(0)
        desk.settle()
        assert not desk.records[0].spec.stop


class TestAnExecutorIsAsked:
    def test_to_halt_once_and_the_sweep_ends_only_when_the_trainer_is_gone(self):
        desk = running()
        desk.driver.request_stop(0)
        assert desk.settle() == [("halt", 0, 1)]
        desk.tell(scores(0.5))
        assert (desk.settle(), desk.driver.status().phase) == ([], "Running")
        desk.tell(events.Gone())
        assert desk.is_awake
        assert (desk.settle(), desk.driver.status().phase) == ([], "Succeeded")

    def test_to_pause_a_trial_that_may_resume(self):
        desk = running(concurrent=10, total=100, earlyTermination={"type": "adaptive"}, trial={"resumes": True})
        for index in range(10):
            desk.tell(scores(index), index=index)
        assert ("pause", 0, 1) in desk.settle()

    def test_to_look_when_that_is_due_and_not_again_before_it_answers(self):
        desk = running(limits={"silenceTimeout": "60s"})
        assert desk.driver.wake_at == desk.now + 60
        desk.now += 60
        assert desk.settle() == [("look", 0, 1)]
        desk.now += 60
        assert desk.settle() == []

    @pytest.mark.parametrize(("resumes", "checkpoint"), [(False, 0), (True, 2)])
    def test_to_go_on_from_a_checkpoint_only_if_trials_resume(self, resumes, checkpoint):
        desk = running(trial={"resumes": resumes})
        desk.tell(scores(0.1, 0.2), events.Interrupted("Preempted", "Preempted."), events.Gone())
        desk.settle()
        assert (desk.attempts[0].number, desk.attempts[0].checkpoint) == (2, checkpoint)


class TestEvents:
    def test_a_report_wakes_the_host(self):
        desk = running()
        desk.tell(scores(0.1))
        assert desk.is_awake

    def test_a_replaced_attempt_is_no_longer_heard(self):
        desk = running()
        desk.tell(events.Interrupted("Preempted", "Preempted."), scores(0.9), events.Failed(143))
        desk.settle()
        assert (desk.stored().phase, desk.stored().score, desk.stored().failures) == ("Pending", None, 0)

    def test_an_attempt_that_a_queue_will_resume_keeps_its_number_and_its_slot(self):
        desk = running(total=2, concurrent=1)
        suspended = desk.channels[0]
        desk.tell(events.Interrupted("Queued", "Suspended.", keeps_place=True))
        assert desk.settle() == [("halt", 0, 1), ("start", 0, 1)]
        desk.tell(events.Started())
        suspended.tell(events.Gone())
        desk.now += 5
        desk.tell(scores(0.5), events.Exited())
        assert (desk.settle(), desk.stored().running_seconds) == ([], 5)

    @pytest.mark.parametrize(("values", "calls"), [([0.5], [("start", 1, 1)]), ([], [])])
    def test_exit_0_frees_the_slot_at_once_unless_the_trial_may_yet_fail_for_want_of_a_score(self, values, calls):
        desk = running(total=2, concurrent=1)
        desk.tell(scores(*values), events.Exited(seems_complete=True))
        assert desk.settle() == calls

    def test_an_exit_that_is_taken_back_spares_the_trial_no_longer(self):
        desk = running()
        desk.tell(events.Exited())
        desk.driver.request_stop(0)
        assert desk.settle() == []
        desk.tell(events.Revived())
        assert desk.settle() == [("halt", 0, 1)]

    def test_the_exit_of_a_stopped_trainer_is_no_failure(self):
        desk = running(trial={"retries": 1})
        desk.driver.request_stop(0)
        desk.settle()
        desk.tell(events.Failed(143), events.Gone())
        assert (desk.settle(), desk.stored().phase, desk.stored().failures) == ([], "Stopped", 0)


class TestAfterARestart:
    def test_a_trainer_that_is_gone_runs_again_at_no_charge(self):
        desk = running().restarted(Found.NOTHING)
        assert (desk.settle(), desk.stored().failures) == ([("start", 0, 2)], 0)

    def test_a_stopped_trainer_that_is_still_there_is_halted_and_holds_its_slot(self):
        desk = running(total=2, concurrent=1)
        desk.driver.request_stop(0)
        desk.settle()
        desk = desk.restarted(Found.RUNNING)
        assert desk.settle() == [("halt", 0, 1)]
        desk.tell(events.Gone())
        assert desk.settle() == [("start", 1, 1)]

    def test_a_stop_that_was_asked_for_meanwhile_is_carried_out(self):
        desk = running()
        record = desk.records[0]
        desk.records[0] = record.model_copy(update={"spec": record.spec.model_copy(update={"stop": True})})
        assert desk.restarted(Found.RUNNING).settle() == [("halt", 0, 1)]

    def test_no_trial_starts_while_old_reports_may_yet_reach_the_target(self):
        desk = running(total=2, concurrent=1, objective={"target": 0.9})
        desk.driver.edit(sweep_job(total=2, concurrent=2, objective={"target": 0.9}))
        desk.driver.step(has_all_reports=False)
        assert desk.driver.entry(1) is None
        assert desk.settle() == [("start", 1, 1)]


def test_a_slow_draw_is_asked_for_once_and_holds_up_no_step():
    drawings = []
    desk = Desk(draw=lambda _: drawings.append(Future()) or drawings[-1])
    assert (desk.settle(), desk.settle(), len(drawings)) == ([], [], 1)
    drawings[0].set_result({"x": 0.25})
    assert (desk.settle(), desk.attempts[0].parameters) == ([("start", 0, 1)], {"x": 0.25})


def test_time_at_rest_does_not_count_toward_the_timeout():
    desk = running(limits={"timeout": "60s"})
    desk.driver.rest(desk.now + 10)
    desk.now += 3600
    desk.settle()
    assert desk.driver.wake_at == desk.now + 50
