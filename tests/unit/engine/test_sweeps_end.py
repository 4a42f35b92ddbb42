import math

import pytest

from sweepjob.engine import events
from tests.support.engine import Driver


def ending(driver):
    return driver.status.phase, driver.status.reason


def conditions(driver):
    return {condition.type for condition in driver.status.conditions if condition.status == "True"}


def test_a_slot_is_refilled_until_the_trials_are_used_up():
    driver = Driver(total=3, concurrent=2)
    assert (driver.phases, driver.status.progress) == (["Running", "Running"], "0/3")
    for index, score in enumerate([0.1, 0.7, 0.7]):
        driver.complete(index, score)
    assert ending(driver) == ("Succeeded", "MaxTrialsReached")
    assert conditions(driver) == {"Complete"}
    assert driver.status.best_trial.name == driver[1].name


def test_a_used_up_space_ends_the_sweep():
    driver = Driver(searchSpace={"x": {"type": "randint", "upper": 2}})
    driver.complete(0, 1)
    driver.complete(1, 2)
    assert (*ending(driver), driver.status.progress) == ("Succeeded", "SearchSpaceExhausted", "2/2")


def test_initial_parameters_run_first_and_only_once():
    sampling = {"algorithm": "grid", "initialParameters": [{"x": 2}]}
    driver = Driver(searchSpace={"x": {"type": "randint", "upper": 3}}, sampling=sampling)
    first, *rest = (trial.parameters["x"] for trial in driver.sweep.trials.values())
    assert (first, sorted(rest)) == (2, [0, 1])


def test_at_the_target_only_the_best_trial_runs_on():
    driver = Driver(concurrent=3, objective={"target": 0.9})
    driver.report(1, 0.9)
    assert driver.phases == ["Cancelled", "Running", "Cancelled"]
    assert ending(driver) == ("Running", "TargetReached")
    driver.complete(1, 0.95)
    assert (*ending(driver), driver.status.best_trial.score) == ("Succeeded", "TargetReached", 0.95)


@pytest.mark.parametrize(("goal", "short", "beyond"), [("maximize", 0.4, 0.6), ("minimize", 0.6, 0.4)])
def test_the_goal_says_on_which_side_of_the_target_a_score_must_be(goal, short, beyond):
    driver = Driver(concurrent=1, goal=goal, objective={"target": 0.5})
    driver.complete(0, short)
    assert ending(driver) == ("Running", None)
    driver.complete(1, beyond)
    assert ending(driver) == ("Succeeded", "TargetReached")


def test_under_score_by_last_a_passing_value_does_not_reach_the_target():
    driver = Driver(concurrent=2, goal="minimize", objective={"target": 0.1, "scoreBy": "last"})
    driver.report(0, 0.05)
    assert driver.phases == ["Running", "Running"]
    driver.complete(0, 0.1)
    assert ending(driver) == ("Succeeded", "TargetReached")


def test_patience_counts_trials_in_a_row_with_too_small_a_gain():
    driver = Driver(concurrent=1, limits={"patience": {"trials": 2, "minDelta": 0.1}})
    for index, score in enumerate([0.5, 0.55, 0.6, 0.65]):
        driver.complete(index, score)
        driver.restart()
    assert ending(driver) == ("Running", None)
    driver.complete(4, 0.1)
    assert ending(driver) == ("Succeeded", "NoImprovement")


def test_a_running_trials_gain_counts_for_patience():
    driver = Driver(concurrent=2, limits={"patience": {"trials": 1}})
    driver.complete(1, 0.1)
    driver.report(0, 0.5)
    driver.complete(2, 0.1)
    assert ending(driver) == ("Running", None)
    driver.complete(3, 0.1)
    driver.complete(0, 0.9)
    assert (*ending(driver), len(driver.phases)) == ("Succeeded", "NoImprovement", 4)


def test_the_timeout_leaves_out_time_spent_suspended():
    driver = Driver(concurrent=2, limits={"timeout": "1m"})
    driver.report(0, 0.5)
    driver.wait(40)
    driver.edit(suspend=True)
    driver.wait(1000)
    driver.restart()
    driver.edit(suspend=False)
    assert driver.wake_at == 1060
    driver.wait(20)
    assert (*ending(driver), driver.phases) == ("Succeeded", "Timeout", ["Cancelled", "Cancelled"])


def test_a_suspended_sweep_lets_its_trials_finish_and_starts_none():
    driver = Driver(concurrent=1)
    driver.edit(suspend=True)
    driver.complete(0, 0.5)
    assert (driver.status.phase, driver.phases) == ("Suspended", ["Succeeded"])
    driver.edit(suspend=False)
    assert driver.phases == ["Succeeded", "Running"]


def test_cancelling_keeps_the_results():
    driver = Driver(concurrent=2)
    driver.report(0, 0.5)
    driver.edit(cancel=True)
    driver.edit(total=200)
    assert (driver.status.phase, driver.phases) == ("Cancelled", ["Cancelled", "Cancelled"])
    assert driver.status.best_trial.score == 0.5


def test_a_cancelled_sweep_has_ended_only_when_its_trainers_are_gone():
    driver = Driver(total=1, slow_to_go=[0])
    driver.edit(cancel=True)
    assert (driver.phases, driver.status.phase) == (["Cancelled"], "Running")
    driver.release(0)
    driver.settle()
    assert driver.status.phase == "Cancelled"


def test_cancelling_a_finished_sweep_changes_nothing():
    driver = Driver(total=1)
    driver.complete(0, 0.5)
    driver.edit(cancel=True)
    assert ending(driver) == ("Succeeded", "MaxTrialsReached")


def test_a_trainer_that_has_exited_is_not_cancelled():
    driver = Driver(total=1)
    driver.report(0, 0.5)
    driver.tell(0, events.Exited())
    driver.edit(cancel=True)
    assert driver.status.phase == "Running"
    driver.complete(0)
    assert driver.phases == ["Succeeded"]


def test_a_script_that_always_fails_ends_the_sweep_early():
    driver = Driver(concurrent=2)
    for index in range(5):
        driver[index].log_tail = "Traceback\nImportError: no module named torch\n"
        driver.fail(index)
    assert (*ending(driver), conditions(driver)) == ("Failed", "TooManyFailedTrials", {"Failed"})
    assert "exited with code 1: ImportError: no module named torch" in driver.status.message
    assert driver.phases == ["Failed"] * 5 + ["Cancelled"]


def test_one_early_success_shows_that_the_script_can_work():
    driver = Driver(concurrent=1)
    driver.complete(0, 0.5)
    for index in range(1, 10):
        driver.fail(index)
    assert driver.status.phase == "Running"


@pytest.mark.parametrize(
    ("before", "after", "end"),
    [
        ({"maxTotalTrials": 2}, {"maxTotalTrials": 3}, lambda driver: driver.complete(1, 0.1)),
        ({"maxFailedTrials": 0}, {"maxFailedTrials": 1}, lambda driver: driver.fail(1)),
        ({"timeout": "10s"}, {"timeout": "20s"}, lambda driver: driver.wait(10)),
        ({"patience": {"trials": 1}}, {"patience": {"trials": 2}}, lambda driver: driver.complete(1, 0.1)),
    ],
)
def test_raising_the_limit_that_ended_a_sweep_continues_it(before, after, end):
    driver = Driver(concurrent=1, limits=before)
    driver.complete(0, 0.5)
    end(driver)
    driver.wait(1000)
    driver.restart()
    assert driver.status.phase.finished
    driver.edit(limits=after)
    assert (driver.status.phase, driver.status.completion_time, conditions(driver)) == ("Running", None, set())
    assert driver.phases[-1] == "Running"


def test_raising_the_limit_runs_again_what_it_cancelled():
    driver = Driver(total=3, limits={"timeout": "10s"}, slow_to_start=[1, 2])
    driver.report(0, 0.5, settle=False)
    driver.wait(10)
    driver.restart()
    assert driver.phases == ["Cancelled"] * 3
    driver.edit(limits={"timeout": "1h"})
    assert (driver.phases, driver.status.progress) == (["Running", "Pending", "Pending"], "0/3")


@pytest.mark.parametrize("spec", [{"objective": {"target": 0.9}}, {"limits": {"patience": {"trials": 1}}}])
def test_the_spared_trial_finishes_even_if_an_eviction_resets_its_score(spec):
    driver = Driver(concurrent=3, **spec)
    driver.report(0, 0.95, settle=False)
    driver.complete(1, 0.3)
    driver.complete(2, 0.3)
    count = len(driver.phases)
    driver.evict(0)
    driver.restart()
    driver.report(0, 0.1)
    driver.complete(0, 0.95)
    assert (driver.status.phase, driver.status.best_trial.score, len(driver.phases)) == ("Succeeded", 0.95, count)


def test_the_result_outlasts_the_deletion_of_the_records():
    driver = Driver(total=1)
    driver.complete(0, 0.9)
    driver.sweep.trials.clear()
    driver.restart()
    assert (driver.status.phase, driver.status.best_trial.score) == ("Succeeded", 0.9)


def test_success_needs_a_score():
    driver = Driver(total=1)
    driver.complete(0, math.nan)
    assert (*ending(driver), driver.status.best_trial) == ("Failed", "NoScore", None)


def test_a_failed_trial_is_the_best_only_if_there_is_no_other():
    driver = Driver(total=2)
    driver.fail(0, 0.9)
    assert driver.status.best_trial.score == 0.9
    driver.complete(1, 0.1)
    assert driver.status.best_trial.score == 0.1


def test_a_sweep_whose_trials_all_failed_has_failed():
    driver = Driver(total=1)
    driver.fail(0, 0.9)
    assert ending(driver) == ("Failed", "AllTrialsFailed")


def test_under_score_by_last_the_best_trial_is_one_that_succeeded():
    driver = Driver(total=3, objective={"scoreBy": "last"})
    driver.report(0, 0.9)
    driver.complete(1, 0.8, 0.3)
    driver.complete(2, 0.7, math.nan)
    best = driver.status.best_trial
    assert (best.name, best.score, best.interval) == (driver[1].name, 0.3, 2)
