import math

import pytest

from sweepjob import simulate
from sweepjob.engine import events
from sweepjob.metrics.report import Report
from tests.support.engine import Driver, sweep_job

NAN = math.nan
MEDIAN = {"type": "median"}


class TestDivergence:
    def test_a_diverged_trial_is_stopped_though_it_leads_and_the_status_says_so(self):
        driver = Driver(total=1, earlyTermination=MEDIAN)
        driver.report(0, 0.5, 0.9, NAN, NAN)
        driver.restart()
        assert driver[0].phase == "Running"
        driver.report(0, math.inf)
        assert (driver[0].phase, driver.status.best_trial.reason) == ("Stopped", "Diverged")
        assert "since interval 3. Its score is from interval 2." in driver[0].message

    def test_a_metric_that_is_nan_between_validations_is_not_divergence(self):
        driver = Driver(total=1, earlyTermination=MEDIAN)
        for value in [NAN, NAN, NAN, NAN, 0.5] * 5:
            driver.report(0, value)
        assert driver[0].phase == "Running"

    @pytest.mark.parametrize("first", [0, 19])
    @pytest.mark.parametrize("concurrent", [1, 3])
    def test_nor_is_a_long_gap_that_every_trial_has(self, first, concurrent):
        def train(parameters):
            return [parameters["x"] * (epoch + 1) if epoch % 20 == first else NAN for epoch in range(first + 41)]

        result = simulate(sweep_job(total=6, concurrent=concurrent, earlyTermination=MEDIAN), train)
        assert "Diverged" not in [trial.status.reason for trial in result.trials]

    def test_a_leader_with_one_finite_value_is_stopped_once_another_trial_shows_that_gaps_are_unusual(self):
        driver = Driver(total=2, earlyTermination=MEDIAN)
        driver.report(0, 0.9, *[NAN] * 10)
        driver.report(1, 0.1, 0.2)
        assert driver[0].reason == "Diverged"

    def test_without_a_policy_it_runs_on_and_is_marked_at_its_end(self):
        driver = Driver(total=1)
        driver.complete(0, 0.5, 0.9, NAN, NAN, NAN)
        assert (driver[0].phase, driver[0].reason) == ("Succeeded", "Diverged")


class TestInterruptions:
    @pytest.mark.parametrize(("reason", "allowed"), [("Evicted", 5), ("Preempted", 20)])
    def test_a_trial_that_never_gets_further_fails(self, reason, allowed):
        driver = Driver(total=1)
        for _ in range(allowed):
            driver.report(0, 0.1, 0.2)
            driver.evict(0, reason)
            driver.restart()
        assert (driver[0].reason, driver[0].attempt.number) == ("TooManyInterruptions", allowed)

    def test_so_does_one_whose_reports_cannot_show_that_it_resumes(self):
        driver = Driver(total=1, trial={"resumes": True})
        for _ in range(5):
            driver.report(0, 0.1, 0.2)
            driver.evict(0, "Evicted")
        assert driver[0].reason == "TooManyInterruptions"

    def test_one_that_does_get_further_never_fails(self):
        driver = Driver(total=1, trial={"resumes": True})
        for step in range(1, 50):
            driver.report(0, Report({"score": step}, step))
            driver.evict(0, "Evicted")
        assert driver[0].phase == "Running"


def pass_time(driver, seconds, printing=(), log=""):
    driver.printing, driver.log = printing, log
    for _ in range(seconds):
        driver.wait(1)
        driver.settle()


class TestSilence:
    def test_the_timeout_fails_a_trainer_that_neither_reports_nor_prints(self):
        driver = Driver(total=3, limits={"silenceTimeout": "10s"})
        pass_time(driver, 9, printing=[1])
        driver.report(2, 0.5)
        assert driver.phases == ["Running"] * 3
        pass_time(driver, 2, printing=[1])
        assert (driver.phases, driver[0].reason) == (["Failed", "Running", "Running"], "SilenceTimeout")

    def test_it_uses_the_trials_retries(self):
        driver = Driver(total=1, limits={"silenceTimeout": "10s"}, trial={"retries": 1})
        pass_time(driver, 15)
        assert (driver[0].phase, driver[0].attempt.number) == ("Running", 2)
        pass_time(driver, 6)
        assert driver[0].phase == "Failed"

    def test_time_in_which_nothing_listened_does_not_count(self):
        driver = Driver(total=1, limits={"silenceTimeout": "10s"})
        driver.now += 100
        driver.restart()
        pass_time(driver, 9)
        assert driver[0].phase == "Running"

    @pytest.mark.parametrize("restarts", [False, True])
    def test_without_it_a_trial_far_quieter_than_its_peers_is_flagged_until_it_is_heard(self, restarts):
        driver = Driver(total=2)
        for _ in range(12):
            pass_time(driver, 5)
            driver.report(0, 0.5)
        assert (driver[1].phase, driver[1].reason, driver.status.reason) == ("Running", "Silent", "Silent")
        assert "limits.silenceTimeout" in driver.status.message
        if restarts:
            driver.restart()
        driver.report(1, 0.5)
        assert (driver[1].reason, driver.status.reason) == (None, None)


class TestAMisspeltMetric:
    @pytest.mark.parametrize(
        ("wanted", "reported"),
        [("val_acc", "val_accuracy"), ("acuracy", "accuracy"), ("val_loss", "eval/loss"), ("F1", "f1")],
    )
    def test_ends_the_sweep_while_the_first_trials_run(self, wanted, reported):
        driver = Driver(concurrent=2, objective={"primaryMetric": wanted})
        driver.report(0, *[Report({reported: 0.5, "lr": 0.1})] * 3)
        assert (driver.status.phase, driver.status.reason, len(driver.phases)) == ("Failed", "MetricNotReported", 2)
        assert f"primaryMetric: {reported!r}" in driver.status.message

    def test_is_found_in_the_log(self):
        driver = Driver(concurrent=2, objective={"primaryMetric": "val_acc"}, metrics={"source": "stdout"})
        pass_time(driver, 5, printing=[0, 1], log="epoch 1: val_accuracy=0.5\n" * 3)
        assert (driver.status.phase, driver.status.reason) == ("Failed", "MetricNotReported")

    @pytest.mark.parametrize("log", ["val_acc=0.5\n" * 3, "val_accuracy=0.5\n" * 3 + "val_acc=0.5\n"])
    def test_is_not_one_that_the_log_shows_before_its_reports_arrive(self, log):
        driver = Driver(concurrent=2, objective={"primaryMetric": "val_acc"}, metrics={"source": "stdout"})
        pass_time(driver, 5, printing=[0, 1], log=log)
        assert (driver.status.phase, driver.status.reason) == ("Running", None)

    def test_is_not_one_that_a_resumed_trial_reported_in_its_parent(self):
        parent = Driver(name="parent", total=1)
        parent.complete(0, *[Report({"score": 0.5, "scores": 0.4})] * 3)
        warm_start = {"parents": ["parent"], "resumeTrials": [parent[0].name]}
        assert Driver([parent.sweep.result()], warmStart=warm_start).status.phase == "Running"

    @pytest.mark.parametrize(("concurrent", "quitters"), [(1, 1), (4, 3)])
    def test_is_not_one_that_only_trials_which_gave_up_left_out(self, concurrent, quitters):
        driver = Driver(concurrent=concurrent, objective={"primaryMetric": "val_loss"})
        for index in range(quitters):
            driver.complete(index, *[Report({"train_loss": 50})] * 3)
        assert driver.status.phase == "Running"
        driver.complete(quitters, *[Report({"train_loss": 0.5})] * 9)
        assert (driver.status.phase, driver.status.reason) == ("Failed", "MetricNotReported")

    @pytest.mark.parametrize(
        ("wanted", "reported"),
        [
            ("val_loss", "loss"),
            ("top1", "top5"),
            ("test_f1", "val_f1"),
            ("eval_acc", "val_acc"),
            ("val_rmsle", "val_rmse"),
            ("aucpr", "auc"),
            ("smape", "mape"),
        ],
    )
    def test_one_that_may_come_at_the_end_is_pointed_out_until_it_does(self, wanted, reported):
        driver = Driver(concurrent=2, objective={"primaryMetric": wanted})
        driver.report(0, *[Report({reported: 0.5})] * 30)
        assert (driver.status.phase, driver.status.reason) == ("Running", "MetricNotReported")
        driver.report(0, Report({wanted: 0.5}))
        assert (driver.status.phase, driver.status.reason) == ("Running", None)


class TestAnIgnoredParameter:
    def logging(self, values, logged):
        space = {"lr": {"type": "choice", "values": values}}
        driver = Driver(searchSpace=space, sampling={"algorithm": "grid"})
        for index in range(len(values)):
            trial = driver[index]
            driver.tell(index, events.Noted(parameters={"lr": logged(trial.parameters["lr"]), "seed": "0"}))
            driver.restart()
        return driver.status

    @pytest.mark.parametrize("values", [[0.1, 0.01, 0.001, 0.0001], [True, False]])
    def test_ends_the_sweep(self, values):
        status = self.logging(values, lambda _: "0.001")
        assert (status.phase, status.reason) == ("Failed", "ParameterIgnored")
        assert "all logged lr=0.001" in status.message

    def test_values_that_arrive_do_not(self):
        assert self.logging([0.1, 0.01, 0.001], str).phase == "Running"

    def test_nor_does_a_setting_that_is_switched_off(self):
        assert self.logging([0.1, 0.01, 0.001], lambda _: "None").phase == "Running"

    def test_nor_do_values_that_the_script_rounds(self):
        assert self.logging([0.101, 0.102, 0.103], "{:.1f}".format).phase == "Running"
