import random

import pytest

from sweepjob.api.retry import Retry
from sweepjob.engine import events
from sweepjob.metrics.report import Report
from tests.support.crashes import EPOCHS, POLICIES, World, true_curve, verdicts
from tests.support.engine import Driver


def test_an_ended_sweep_runs_its_failed_trial_again_at_no_charge():
    driver = Driver(total=2)
    driver.complete(0, 0.1)
    driver.wait(30)
    driver.fail(1, 0.9)
    assert driver.status.phase == "Succeeded"

    driver.retry(failed=True)

    assert (driver.status.phase, driver.status.progress, driver.status.completion_time) == ("Running", "1/2", None)
    assert (driver[1].score, driver[1].failures, driver[1].exit_code) == (None, 0, None)
    assert (driver.attempts[1].number, driver.attempts[1].folder) == (2, f"{driver[1].name}-attempt-2")
    driver.complete(1, 0.5)
    assert (driver.status.phase, driver.status.trials.total, driver.status.best_trial.score) == ("Succeeded", 2, 0.5)
    assert (driver[1].running_seconds, driver[1].discarded_seconds) == (0, 30)


def test_a_request_is_carried_out_once_and_spares_later_failures():
    driver = Driver(total=2)
    driver.fail(0)
    driver.retry(failed=True)
    driver.fail(0)
    driver.fail(1)

    driver.restart()
    driver.edit(ttlAfterFinished="1d")

    assert (driver.phases, driver[0].attempt.number, driver[1].attempt.number) == (["Failed", "Failed"], 2, 1)


def test_a_new_sweep_that_carries_a_request_runs_nothing_twice():
    driver = Driver(total=1, retry={"failed": 3, "trials": {"0": 2}})
    driver.fail(0)
    driver.restart()

    assert (driver.status.phase, driver[0].attempt.number) == ("Failed", 1)


@pytest.mark.parametrize(("limits", "failures"), [({"maxFailedTrials": 1}, 2), ({}, 5)])
def test_a_sweep_that_failed_goes_on_to_its_end(limits, failures):
    driver = Driver(total=8, concurrent=1, limits=limits)
    for index in range(failures):
        driver.fail(index)
    assert driver.status.reason == "TooManyFailedTrials"

    driver.retry(failed=True)
    for index in range(8):
        driver.complete(index, index)

    assert (driver.status.reason, driver.phases) == ("MaxTrialsReached", ["Succeeded"] * 8)


def test_code_that_is_still_broken_ends_the_sweep_again_before_all_have_run():
    driver = Driver(total=6, concurrent=1, limits={"maxFailedTrials": 5})
    for index in range(6):
        driver.fail(index)
    driver.edit(limits={"maxFailedTrials": 0})

    driver.retry(failed=True)
    driver.fail(0)

    assert (driver.status.reason, driver.phases) == ("TooManyFailedTrials", ["Failed", *["Cancelled"] * 5])


def test_one_trial_can_be_tried_though_too_many_others_have_failed():
    driver = Driver(total=3, limits={"maxFailedTrials": 5})
    for index in range(3):
        driver.fail(index)
    driver.edit(limits={"maxFailedTrials": 0})

    driver.retry(1)
    driver.restart()
    driver.complete(1, 0.5)

    assert (driver.status.reason, driver.phases) == ("TooManyFailedTrials", ["Failed", "Succeeded", "Failed"])


@pytest.mark.parametrize("ending", [{"objective": {"target": 0.5}}, {"limits": {"patience": {"trials": 1}}}])
def test_a_sweep_that_is_content_runs_what_is_retried_and_no_more(ending):
    driver = Driver(concurrent=1, **ending)
    driver.fail(0)
    driver.complete(1, 0.1)
    driver.complete(2, 0.6 if "objective" in ending else 0)
    reason = driver.status.reason

    driver.retry(0)
    driver.complete(0, 0.05)

    assert (driver.status.phase, driver.status.reason, driver.phases) == ("Succeeded", reason, ["Succeeded"] * 3)


def test_a_trial_keeps_its_result_until_there_is_time_to_run_it():
    driver = Driver(total=2, limits={"timeout": "1m"})
    driver.complete(0, 0.5)
    driver.wait(60)

    driver.retry(0)
    assert (driver.status.reason, driver[0].score) == ("Timeout", 0.5)

    driver.edit(limits={"timeout": "1h"})
    assert (driver[0].phase, driver[0].score) == ("Running", None)


def test_a_retried_trial_waits_while_the_sweep_is_suspended():
    driver = Driver(total=1)
    driver.fail(0)
    driver.edit(suspend=True)

    driver.retry(0)
    assert (driver.status.phase, driver.phases) == ("Suspended", ["Pending"])

    driver.edit(suspend=False)
    assert driver.phases == ["Running"]


def test_a_trial_that_resumes_starts_afresh_with_its_whole_time():
    driver = Driver(total=1, trial={"resumes": True}, limits={"trialTimeout": "1m"})
    driver.report(0, Report({"score": 0.9}, 1))
    driver.wait(60)

    driver.retry(0)
    driver.wait(59)
    driver.complete(0, Report({"score": 0.2}, 1))

    assert (driver.attempts[0].checkpoint, driver[0].phase, driver[0].score) == (0, "Succeeded", 0.2)


def test_a_trial_that_is_still_going_away_is_not_run_twice_at_once():
    driver = Driver(total=1, slow_to_go=[0])
    driver.engine.request_stop(0)
    driver.settle()

    driver.retry(0)
    assert driver.attempts[0].number == 1

    driver.release(0)
    driver.settle()
    assert (driver.attempts[0].number, driver.phases) == (2, ["Running"])


def test_a_script_that_reported_another_metric_can_be_corrected():
    driver = Driver(total=2)
    driver.report(0, *[Report({"Score": 0.1})] * 3)
    assert (driver.status.reason, driver.phases) == ("MetricNotReported", ["Cancelled"] * 2)

    driver.retry(failed=True)

    assert (driver.status.reason, driver.phases) == (None, ["Running"] * 2)


@pytest.mark.parametrize("policy", POLICIES[1:], ids=lambda policy: policy["type"])
def test_the_policy_and_the_sampler_end_up_as_after_a_restart(policy):
    chance = random.Random(1)
    driver = Driver(total=30, concurrent=3, earlyTermination=policy, sampling={"algorithm": "bayesian", "seed": 1})
    driver.complete(0, *range(20))
    while len(driver.phases) < 12:
        driver.complete(min(driver.trainers), *(chance.random() for _ in range(4)))
    for index in driver.trainers:
        driver.report(index, 0.3, 0.4, settle=False)

    driver.retry(0, 4)

    def decisions():
        sweep = driver.sweep
        return verdicts(sweep), sweep.prepare_draw()(), sweep.run_lengths.is_at_an_end(driver[1].curve)

    before = decisions()
    driver.restart()
    assert decisions() == before
    assert driver.status.best_trial.score < 1


class RetryingWorld(World):
    """A user asks for finished trials again at random moments, as their stored records show them."""

    def __init__(self, seed):
        super().__init__(seed)
        self.asked = {}

    def evict(self, index):
        finished = [index for index, record in self.records.items() if record.status.phase.finished]
        if finished and len(self.asked) < 4:
            index = self.random.choice(finished)
            self.asked[index, self.records[index].status.attempt] = None
            counters = dict(self.job.spec.retry.trials) if self.job.spec.retry else {}
            counters[str(index)] = counters.get(str(index), 0) + 1
            spec = self.job.spec.model_copy(update={"retry": Retry(trials=counters)})
            self.job = self.job.model_copy(update={"spec": spec})
            self.driver.edit(self.job)

    def check_change(self, before, after):
        if before.status.phase.finished and after != before:
            assert (before.spec.index, before.status.attempt) in self.asked, "it ran again unasked"
            assert after.status.discarded_attempts == before.status.attempt


@pytest.mark.parametrize("first_seed", [0, 20])
def test_crashes_lose_no_request_and_repeat_none(first_seed):
    worlds = [RetryingWorld(seed) for seed in range(first_seed, first_seed + 20)]
    for world in worlds:
        world.run()
        for index, attempt in world.asked:
            assert world.records[index].status.discarded_attempts >= attempt
        for record in world.records.values():
            status = record.status
            assert status.phase != "Succeeded" or status.curve.values == true_curve(record.spec.parameters)[:EPOCHS]
    assert sum(len(world.asked) for world in worlds) > 10


def test_versions_of_the_code_show_once_there_is_more_than_one():
    driver = Driver(total=2, trial={"resumes": True})
    for index in (0, 1):
        driver.tell(index, events.Placed(None, code_version="old"))
    driver.complete(0, 0.5)
    assert (driver.status.code_versions, driver.status.best_trial.code_version) == (None, None)

    driver.report(1, 0.1)
    driver.evict(1)
    driver.tell(1, events.Placed(None, code_version="new"))
    driver.restart()

    assert [(each.name, each.trials) for each in driver.status.code_versions] == [("old", 1), ("new", 1)]
    assert driver.status.best_trial.code_version == "old"
    assert driver[1].warnings == ["Its first 1 intervals are from code old, whose checkpoint it resumed."]
