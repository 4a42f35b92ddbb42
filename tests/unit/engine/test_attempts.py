from sweepjob.engine import events
from sweepjob.metrics.report import Report
from tests.support.engine import Driver


def at_step(step, value):
    return Report({"score": value}, step)


def test_an_eviction_reruns_the_trial_at_no_charge():
    driver = Driver(total=1, limits={"maxFailedTrials": 0})
    for _ in range(10):
        driver.evict(0)
    assert (driver[0].phase, driver[0].attempt.number, driver[0].failures) == ("Running", 11, 0)


def test_the_old_curve_is_kept_until_a_new_one_replaces_it():
    driver = Driver(total=1)
    driver.report(0, 0.8, 0.9)
    driver.evict(0)
    driver.restart()
    assert driver[0].score == 0.9
    driver.report(0, 0.1)
    assert driver[0].curve.to_record().values == [0.1]


def test_a_resumed_attempt_continues_the_curve_without_the_steps_it_repeats():
    driver = Driver(total=1, trial={"resumes": True})
    driver.report(0, at_step(1, 0.1), at_step(2, 0.2), at_step(2, 0.25))
    driver.evict(0)
    driver.report(0, at_step(2, 0.21))
    driver.restart()
    driver.report(0, at_step(2, 0.26), at_step(3, 0.3), at_step(3, 0.35), 0.4)
    assert driver[0].curve.to_record().values == [0.1, 0.2, 0.25, 0.3, 0.35, 0.4]


def test_a_failed_trial_is_retried_and_keeps_its_reports():
    driver = Driver(total=1, trial={"retries": 1})
    driver.fail(0, 0.5)
    assert (driver[0].phase, driver[0].attempt.number) == ("Running", 2)
    driver.fail(0)
    assert (driver[0].phase, driver[0].exit_code, driver[0].score) == ("Failed", 1, 0.5)


def test_exit_0_without_the_primary_metric_lists_the_names_seen():
    driver = Driver(total=1)
    driver.complete(0, Report({"Score": 1, "loss": 2}))
    assert (driver[0].phase, driver[0].reason) == ("Failed", "MetricNotReported")
    assert "Score" in driver[0].message
    assert "loss" in driver[0].message


def test_an_attempt_that_starts_from_scratch_has_the_whole_trial_timeout():
    driver = Driver(total=1, limits={"trialTimeout": "10s"})
    driver.wait(6)
    driver.evict(0)
    assert driver.wake_at == 16


def test_no_trial_is_judged_while_reports_are_known_to_be_missing():
    driver = Driver(total=2, earlyTermination={"type": "median"})
    driver.report(0, 0.5, settle=False)
    driver.report(1, 0.8, settle=False)
    driver.engine.step(has_all_reports=False)
    assert driver.trainers == {0, 1}
    driver.engine.step()
    assert driver.trainers == {1}


def test_a_cancelled_trial_keeps_what_it_reports_until_its_trainer_is_gone():
    driver = Driver(total=1, limits={"timeout": "1s"}, slow_to_go=[0])
    driver.wait(1)
    driver.report(0, 0.5, settle=False)
    driver.release(0)
    driver.report(0, 0.9, settle=False)
    assert (driver[0].phase, driver[0].score) == ("Cancelled", 0.5)


def test_a_loser_keeps_the_curve_that_it_was_judged_on():
    driver = Driver(total=2, earlyTermination={"type": "median"}, slow_to_go=[0])
    driver.report_together([0.1], [0.9])
    driver.report(0, 0.95)
    assert (driver[0].reason, driver[0].score) == ("EarlyTerminated", 0.1)


def test_a_retry_that_reports_nothing_does_not_succeed_on_the_first_attempts_score():
    driver = Driver(total=1, trial={"retries": 1})
    driver.fail(0, 0.5)
    driver.complete(0)
    assert (driver[0].phase, driver[0].reason) == ("Failed", "MetricNotReported")


def test_a_trainer_whose_reports_are_blocked_is_not_taken_for_silent():
    driver = Driver(total=2, limits={"silenceTimeout": "60s"})
    driver.tell(0, events.Blocked("MetricsBlocked", "The sidecar cannot reach the operator."))
    driver.wait(60)
    driver.settle()
    assert [trial.reason for trial in (driver[0], driver[1])] == ["MetricsBlocked", "SilenceTimeout"]


def test_the_trial_timeout_counts_running_time_over_all_attempts_that_resume():
    driver = Driver(total=1, limits={"trialTimeout": "10s"}, trial={"resumes": True}, slow_to_go=[0])
    driver.wait(6)
    driver.evict(0)
    driver.wait(500)
    driver.release(0)
    driver.restart()
    assert driver.wake_at == 510
    driver.wait(4)
    assert (driver[0].phase, driver[0].reason) == ("Stopped", "TrialTimeout")


def test_repeated_reports_are_skipped_and_none_is_taken_after_a_gap():
    driver = Driver(total=1)
    reports = [Report({"score": value}) for value in range(6)]
    for first, end in [(0, 2), (0, 2), (4, 6), (1, 3)]:
        driver.tell(0, events.Reported(reports[first:end], first))
    assert driver[0].curve.to_record().values == [0, 1, 2]


def test_a_policy_never_stops_a_trainer_that_has_exited():
    driver = Driver(total=2, earlyTermination={"type": "median"})
    driver.report(0, 0.1)
    driver.tell(0, events.Exited())
    driver.report(1, 0.9)
    assert driver[0].phase == "Running"


def test_a_stopped_trial_holds_its_slot_until_its_trainer_is_gone():
    driver = Driver(concurrent=1, slow_to_go=[0])
    driver.engine.request_stop(0)
    driver.settle()
    assert (driver.phases, driver[0].reason) == (["Stopped"], "StoppedByUser")
    driver.release(0)
    driver.settle()
    assert driver.phases == ["Stopped", "Running"]


def test_lowering_the_concurrency_lets_running_trials_finish():
    driver = Driver(concurrent=5)
    driver.edit(concurrent=2)
    for index in range(4):
        assert len(driver.phases) == 5
        driver.complete(index, 0.5)
    assert driver.phases.count("Running") == 2


def test_lowering_the_concurrency_withdraws_trials_that_have_not_started():
    driver = Driver(concurrent=5, slow_to_start=[2, 3, 4])
    driver.edit(concurrent=3)
    assert driver.trainers == {0, 1, 2}
    driver.complete(0, 0.5)
    assert driver.trainers == {1, 2, 3}


def test_waiting_for_room_stalls_a_sweep_only_while_none_of_its_trials_runs():
    driver = Driver(total=2, slow_to_start=[1])
    driver.tell(1, events.Blocked("Unschedulable", "No GPU."))
    driver.settle()
    assert (driver.status.reason, driver.status.conditions[2].status) == ("Unschedulable", "False")
    driver.complete(0, 0.5)
    assert (driver.status.conditions[2].type, driver.status.conditions[2].status) == ("Stalled", "True")


def test_the_sampler_takes_a_trial_that_timed_out_as_whole_and_a_policys_loser_as_cut_short():
    driver = Driver(concurrent=2, limits={"trialTimeout": "10s"}, earlyTermination={"type": "bandit", "slackAmount": 1})
    driver.report_together([9], [1])
    driver.wait(10)
    [history] = driver.sweep.prepare_draw().args
    assert driver.phases[:2] == ["Stopped", "Stopped"]
    assert [observation.state for observation in history.observations[:2]] == ["complete", "stopped"]
