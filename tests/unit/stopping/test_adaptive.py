import math
import random

import pytest

from sweepjob import simulate
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.sweep import Sweep
from sweepjob.metrics.report import Report
from tests.support.engine import Driver, sweep_job

ADAPTIVE = {"type": "adaptive"}
PAUSING = {"earlyTermination": ADAPTIVE, "trial": {"resumes": True}}


def saturating(parameters, length=30):
    """The first report already tells how a trial will end."""
    return (parameters["x"] * (1 - 0.5 * math.exp(-5 * epoch / length)) for epoch in range(1, length + 1))


def slow_starters_win(parameters, length=30):
    pace = 2 - 1.9 * parameters["x"]
    return ((1 + parameters["x"]) * (1 - math.exp(-pace * epoch)) for epoch in range(1, length + 1))


def run(train, *, total=100, concurrent=4, start_seconds=0, **spec):
    job = sweep_job(total=total, concurrent=concurrent, **{"earlyTermination": ADAPTIVE, **spec})
    return simulate(job, train, start_seconds=start_seconds)


def lengths(result):
    return [trial.status.intervals for trial in result.trials]


@pytest.mark.parametrize("resumes", [False, True])
def test_it_finishes_the_best_trial_on_a_fraction_of_the_compute(resumes):
    result = run(saturating, trial={"resumes": resumes})
    best = max(result.trials, key=lambda trial: trial.spec.parameters["x"])
    assert (result.sweep.status.best_trial.name, best.status.phase) == (best.metadata.name, "Succeeded")
    assert {trial.status.phase for trial in result.trials} == {"Succeeded", "Stopped"}
    assert sum(lengths(result)) < 0.25 * 100 * 30


def test_minimising_is_maximising_the_negative():
    def negative(parameters):
        return (-value for value in slow_starters_win(parameters))

    assert lengths(run(negative, goal="minimize")) == lengths(run(slow_starters_win))


def test_the_units_of_the_metric_do_not_matter():
    def rescaled(parameters):
        return (1024 * value - 4096 for value in saturating(parameters))

    assert lengths(run(rescaled)) == lengths(run(saturating))


def test_it_grows_patient_where_the_winners_started_slowly():
    def share_stopped_at_once(train):
        return lengths(run(train, total=200))[100:].count(1) / 100

    assert share_stopped_at_once(saturating) > 0.55
    assert share_stopped_at_once(slow_starters_win) < 0.3


@pytest.mark.parametrize(("curve", "phase"), [([0, 2, 3, 4], "Running"), ([0, 3.9, 3.95, 4], "Stopped")])
def test_a_trial_in_last_place_goes_on_only_while_it_is_on_course_for_the_best_score(curve, phase):
    driver = Driver(total=10, earlyTermination=ADAPTIVE)
    driver.complete(0, *[8] * 32)
    driver.report_together([], *[[7.9] * 4] * 8, curve)
    assert driver[9].phase == phase


@pytest.mark.parametrize(("leader_has_ended", "phase"), [(False, "Running"), (True, "Stopped")])
def test_a_run_is_taken_to_be_longer_than_any_so_far_until_one_has_ended(leader_has_ended, phase):
    driver = Driver(total=10, earlyTermination=ADAPTIVE)
    (driver.complete if leader_has_ended else driver.report)(0, *[8] * 8)
    driver.report_together([], *[[7.9] * 4] * 8, [0, 2, 3, 4])
    assert driver[9].phase == phase


def test_a_trial_stopped_by_hand_does_not_tell_how_long_a_run_is():
    driver = Driver(total=10, earlyTermination=ADAPTIVE)
    driver[0].stop_requested = True
    driver.report(0, *[8] * 8)
    driver.report_together([], *[[7.9] * 4] * 8, [0, 2, 3, 4])
    assert (driver[0].phase, driver[9].phase) == ("Stopped", "Running")


def test_a_trial_that_outran_the_finished_ones_and_failed_does_not_make_a_run_seem_longer():
    driver = Driver(total=11, earlyTermination=ADAPTIVE)
    driver.complete(0, *[8] * 8)
    driver.report(1, *[8] * 9)
    driver.fail(1)
    driver.report_together([], [], *[[7.9] * 4] * 8, [0, 2, 3, 4])
    assert (driver[1].phase, driver[10].phase) == ("Failed", "Stopped")


def test_it_gives_trials_longer_where_a_start_is_costly():
    assert lengths(run(saturating, start_seconds=5)).count(1) < lengths(run(saturating)).count(1) / 3


def test_a_trial_that_reports_often_is_not_judged_on_its_first_moments():
    result = run(lambda parameters: saturating(parameters, 1000), total=40, concurrent=1)
    assert min(lengths(result)) >= 1000 / 50
    assert sum(lengths(result)) < 0.4 * 40 * 1000


def test_a_small_sweep_keeps_trials_back_until_it_knows_how_long_a_run_is():
    result = run(lambda parameters: saturating(parameters, 1000), total=40)
    assert sum(length >= 50 for length in lengths(result)) >= 10


def test_a_trial_near_its_end_is_left_to_finish():
    stopped = [length for length in lengths(run(slow_starters_win, concurrent=1)) if length < 30]
    assert 1 < max(stopped) <= 0.7 * 30


def test_ties_survive():
    assert set(lengths(run(lambda _: [0.5] * 10, total=20))) == {10}


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1.7e308])
def test_trials_without_a_usable_value_go_first(bad):
    result = run(lambda parameters: [bad] * 30 if parameters["x"] > 0.8 else saturating(parameters))
    assert {trial.status.intervals for trial in result.trials[40:] if trial.spec.parameters["x"] > 0.8} == {1}


def test_the_shared_settings_hold():
    policy = ADAPTIVE | {"delayEvaluation": 5, "evaluationInterval": 2, "minTrials": 10}
    result = run(saturating, earlyTermination=policy, concurrent=1, total=40)
    assert {trial.status.verdict.interval for trial in result.trials if trial.status.verdict} <= {6, 8, 12, 16}
    assert lengths(result)[:9] == [30] * 9
    assert min(lengths(result)) == 6


def test_a_verdict_says_what_the_trial_had_and_what_it_needed():
    driver = Driver(total=10, earlyTermination=ADAPTIVE, goal="minimize")
    driver.report_together(*([loss] for loss in range(1, 11)))
    assert driver.phases == [TrialPhase.RUNNING] * 7 + [TrialPhase.STOPPED] * 3
    assert driver[9].verdict.to_dict() == {"policy": "adaptive", "interval": 1, "value": 10, "threshold": 7}


def test_a_paused_trial_comes_back_when_the_newer_ones_turn_out_worse():
    driver = Driver(concurrent=10, **PAUSING)
    driver.report_together(*([score] for score in range(10)))
    assert driver.phases[:4] == [TrialPhase.PAUSED] * 3 + [TrialPhase.RUNNING]
    driver.report(10, -1)
    assert (driver[2].phase, driver[2].attempt.number, driver[1].phase) == (TrialPhase.RUNNING, 2, TrialPhase.PAUSED)


def test_a_paused_trial_whose_late_report_is_the_best_is_trained_to_its_end():
    driver = Driver(total=10, concurrent=10, **PAUSING)
    driver.report_together(*([score] for score in range(10)))
    driver.report(0, 100)
    assert driver[0].phase is TrialPhase.RUNNING


def test_a_paused_trial_resumes_only_when_it_has_written_its_checkpoint():
    driver = Driver(total=10, concurrent=10, slow_to_go=[0], **PAUSING)
    driver.report_together(*([score] for score in range(10)))
    driver.report(0, 100)
    assert driver[0].phase is TrialPhase.PAUSED
    driver.release(0)
    driver.settle()
    assert (driver[0].phase, driver[0].attempt.number) == (TrialPhase.RUNNING, 2)


def test_a_paused_trial_can_be_stopped_by_hand():
    driver = Driver(concurrent=10, **PAUSING)
    driver.report_together(*([score] for score in range(10)))
    assert driver[0].phase is TrialPhase.PAUSED
    driver.engine.request_stop(0)
    driver.settle()
    assert (driver[0].phase, driver[0].reason) == (TrialPhase.STOPPED, "StoppedByUser")


def test_a_resumed_trial_is_not_paused_again_before_it_reaches_the_next_rung():
    driver = Driver(concurrent=10, **PAUSING)
    driver.report_together(*([score] for score in range(10)))
    driver.report(10, -1)
    driver.report(2, Report({"loss": 1}))
    for index in (11, 12):
        driver.report(index, 20)
    assert (driver[2].phase, driver[2].attempt.number) == (TrialPhase.RUNNING, 2)


def test_a_resumed_trial_continues_its_curve():
    result = run(slow_starters_win, **PAUSING)
    assert any(trial.status.attempt > 1 for trial in result.trials)
    for trial in result.trials:
        assert trial.status.curve.values == list(slow_starters_win(trial.spec.parameters))[: trial.status.intervals]


@pytest.mark.parametrize("score_by", ["best", "last"])
@pytest.mark.parametrize("resumes", [False, True])
def test_a_restart_changes_no_decision(resumes, score_by):
    def decisions(sweep):
        verdicts = [sweep.judge.verdict(trial) for trial in sweep.trials.values() if trial.phase == "Running"]
        return verdicts, sweep.judge.to_resume(100)

    rng = random.Random(0)
    spec = {"earlyTermination": ADAPTIVE, "trial": {"resumes": resumes}, "objective": {"scoreBy": score_by}}
    driver, seen = Driver(total=60, concurrent=5, **spec), 0
    while driver.sweep.live:
        trial = rng.choice(list(driver.sweep.live.values()))
        driver.now += rng.randrange(3)
        if trial.intervals >= 12 and trial.attempt.reports:
            driver.complete(trial.index)
        elif rng.random() < 0.05:
            driver.evict(trial.index)
        else:
            value = round(trial.parameters["x"] + trial.intervals / 20 + rng.gauss(0, 0.2), 1)
            driver.report(trial.index, math.nan if rng.random() < 0.05 else value, settle=False)
            if rng.random() < 0.2:
                restarted = Sweep(*dict(driver.sweep.result()).values())
                assert decisions(restarted) == decisions(driver.sweep)
                seen += any(decisions(restarted)[0])
            driver.settle()
    assert seen > 3
