import math

import pytest

from sweepjob import simulate
from sweepjob.metrics.report import Report
from tests.support.engine import Driver, sweep_job

FOLDS = {"scoreBy": "folds"}
ADAPTIVE = {"type": "adaptive"}


def at(step, value, **others):
    return Report({"score": value, **others}, step)


def stepped(steps, values):
    return [at(step, value) for step, value in zip(steps, values, strict=True)]


def values_of(trial):
    return trial.curve.to_record().values


class TestACheckFromBeforeTraining:
    @pytest.mark.parametrize("steps", [(-1, 0, 1), (0, 100, 200), (0, 0, 1)])
    @pytest.mark.parametrize("restarts", [False, True])
    def test_is_no_score(self, steps, restarts):
        driver = Driver(total=1, objective={"target": 0.99})
        for report in stepped(steps, (1.0, 0.2, 0.3)):
            driver.report(0, report)
            if restarts:
                driver.restart()
        assert (driver[0].phase, values_of(driver[0]), driver.status.reason) == ("Running", [0.2, 0.3], None)
        assert driver.sweep.result().best_metrics == {"score": 0.3, "score before training": 1.0}

    @pytest.mark.parametrize(("name", "gap"), [("epoch", 0.25), ("tokens", 4096)])
    def test_is_told_by_a_progress_of_0(self, name, gap):
        driver = Driver(total=1, objective={"progressMetric": name})
        driver.complete(0, *(at(None, value, **{name: n * gap}) for n, value in enumerate((1.0, 0.2, 0.3))))
        assert values_of(driver[0]) == [0.2, 0.3]

    def test_is_told_by_a_negative_epoch(self):
        driver = Driver(total=1)
        driver.complete(0, at(None, 1.0, epoch=-1), at(None, 0.2, epoch=0))
        assert driver[0].score == 0.2

    @pytest.mark.parametrize(("check", "steps"), [(-1, (0, 1, 2)), (0, (100, 200, 300))])
    def test_is_no_score_in_a_resumed_attempt(self, check, steps):
        driver = Driver(total=1, trial={"resumes": True})
        driver.report(0, at(check, 1.0), *stepped(steps[:2], (0.2, 0.3)))
        driver.evict(0)
        driver.complete(0, at(check, 0.99), at(steps[2], 0.4))
        assert values_of(driver[0]) == [0.2, 0.3, 0.4]

    @pytest.mark.parametrize("steps", [(-1, 0, 1), (0, 100, 200), (0, 0, 1)])
    def test_is_no_score_in_a_later_fold(self, steps):
        driver = Driver(total=1, objective=FOLDS)
        driver.complete(0, *stepped(steps * 2, (1.0, 0.2, 0.3, 1.0, 0.4, 0.5)))
        assert driver[0].score == pytest.approx(0.4)

    def test_a_trials_only_report_at_step_0_is_its_result(self):
        driver = Driver(total=2)
        driver.complete(0, *stepped((0, 10, 20), (0.1, 0.2, 0.3)))
        driver.report(1, at(0, 0.9))
        driver.restart()
        driver.complete(1)
        assert driver.sweep.result().best_metrics == {"score": 0.9}

    def test_a_trial_that_reports_nothing_else_is_told_so(self):
        driver = Driver(total=1)
        driver.complete(0, at(-1, 0.9))
        assert (driver[0].reason, "negative step" in driver[0].message) == ("MetricNotReported", True)

    def test_gets_no_other_trial_stopped(self):
        driver = Driver(total=3, earlyTermination=ADAPTIVE)
        driver.report_together(*([at(0, value)] for value in (1.0, 0.1, 0.2)))
        assert driver.phases == ["Running"] * 3

    def test_epochs_that_count_from_0_keep_their_first_and_a_winner_from_there_is_pointed_out(self):
        driver = Driver(total=1)
        driver.complete(0, *stepped((0, 1, 2), (0.9, 0.2, 0.3)))
        assert driver[0].score == 0.9
        assert "step -1" in driver.status.warnings[0]


def test_a_simulated_step_that_is_not_finite_is_no_step():
    result = simulate(sweep_job(total=1), lambda _: [{"score": 0.5, "loss": 1, "step": math.nan}])
    assert result.best_metrics == {"score": 0.5, "loss": 1}


def cross_validate(finals, epochs=lambda _: 3, **spec):
    def train(parameters):
        for final in finals[parameters["model"]]:
            length = epochs(parameters["model"])
            yield from ({"score": final * (epoch + 1) / length, "step": epoch} for epoch in range(length))

    space = {"model": {"type": "choice", "values": list(finals)}}
    sampling = {"algorithm": "grid", "initialParameters": [{"model": model} for model in finals]}
    return simulate(sweep_job(searchSpace=space, sampling=sampling, concurrent=1, **spec), train)


class TestFolds:
    MODELS = (("steady", (0.85, 0.85, 0.85)), ("erratic", (0.6, 0.9, 0.6)), ("lucky", (0.95, 0.5, 0.5)))

    @pytest.mark.parametrize("policy", [None, ADAPTIVE, {"type": "median"}, {"type": "bandit", "slackFactor": 0.2}])
    @pytest.mark.parametrize("epochs", [1, 3, 150])
    def test_the_best_mean_wins(self, policy, epochs):
        result = cross_validate(dict(self.MODELS), lambda _: epochs, objective=FOLDS, earlyTermination=policy)
        assert (result.best_parameters, result.best_score) == ({"model": "steady"}, pytest.approx(0.85))
        assert result.sweep.status.warnings is None

    def test_a_trial_with_longer_folds_is_judged_fold_by_fold(self):
        finals, epochs = {"quick": (0.8, 0.8, 0.8), "slow": (0.9, 0.9, 0.9)}, {"quick": 3, "slow": 20}
        result = cross_validate(finals, epochs.get, objective=FOLDS, earlyTermination={"type": "median"})
        assert result.best_parameters == {"model": "slow"}

    def test_without_the_setting_the_status_names_it(self):
        (warning,) = cross_validate(dict(self.MODELS)).sweep.status.warnings
        assert "`step` restarts" in warning
        assert "scoreBy: folds" in warning

    def test_a_closing_summary_at_step_0_is_no_restart(self):
        driver = Driver(total=1)
        driver.complete(0, *stepped((1, 2, 3, 0), (0.1, 0.2, 0.3, 0.3)))
        assert driver.status.warnings is None

    def test_an_unfinished_trial_does_not_win_on_its_first_fold(self):
        driver = Driver(total=2, objective=FOLDS | {"target": 0.9})
        driver.complete(0, *stepped((0, 1, 0, 1), (0.1, 0.8, 0.1, 0.6)))
        driver.report(1, *stepped((0, 1), (0.1, 0.99)))
        assert (driver.status.best_trial.score, driver.status.reason) == (pytest.approx(0.7), None)

    def test_a_fold_with_no_finite_value_leaves_no_score(self):
        driver = Driver(total=1, objective=FOLDS)
        driver.complete(0, *stepped((0, 1, 0, 1), (0.1, 0.8, math.nan, math.nan)))
        assert driver[0].score is None

    def test_a_script_that_shows_no_folds_is_told_so(self):
        driver = Driver(total=1, objective=FOLDS)
        driver.complete(0, 0.5, 0.9, 0.4)
        assert (driver[0].phase, driver[0].reason) == ("Failed", "NoFolds")

    @pytest.mark.parametrize("again", [0, 1])
    @pytest.mark.parametrize("cut", range(1, 9))
    def test_they_survive_a_resume_and_a_restart(self, cut, again):
        reports = stepped((0, 1, 2) * 3, (0.1, 0.2, 0.3, 0.15, 0.6, 0.5, 0.12, 0.4, 0.9))
        driver = Driver(total=1, objective=FOLDS, trial={"resumes": True})
        driver.report(0, *reports[:cut])
        driver.evict(0)
        driver.restart()
        driver.complete(0, *reports[cut - again :])
        assert (driver[0].intervals, driver[0].score) == (9, pytest.approx(0.6))


class TestAResumedTrial:
    CURVE = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)

    @pytest.mark.parametrize(
        ("steps", "later_steps", "resumes_at"),
        [
            pytest.param((1, 2, 3, 4), (5, 6), 4, id="steps go on"),
            pytest.param((1, 2, 3, 4), (3, 4, 5, 6), 2, id="from an older checkpoint"),
            pytest.param((0, 1, 2, 3), (0, 1), 4, id="steps start again at 0"),
            pytest.param((100, 200, 300, 400), (100, 200), 4, id="steps start again"),
            pytest.param((0, 1, 2, 3), (0, 1, 2), 3, id="steps start again, from an older checkpoint"),
            pytest.param((0, 1, 2, 3), range(6), 0, id="there was no checkpoint"),
            pytest.param((0,), range(1, 6), 1, id="after step 0"),
            pytest.param((0,), range(6), 0, id="step 0 again"),
            pytest.param((None,) * 4, (None,) * 2, 4, id="no steps"),
        ],
    )
    def test_loses_no_report_and_counts_none_twice(self, steps, later_steps, resumes_at):
        driver = Driver(total=1, trial={"resumes": True})
        driver.report(0, *stepped(steps, self.CURVE[: len(steps)]))
        driver.evict(0)
        for report in stepped(later_steps, self.CURVE[resumes_at:]):
            driver.report(0, report)
            driver.restart()
        assert (tuple(values_of(driver[0])), driver.status.warnings) == (self.CURVE, None)

    def test_is_joined_by_its_epochs_if_its_steps_start_again(self):
        driver = Driver(total=1, trial={"resumes": True})
        driver.report(0, *(at(epoch, epoch / 10, epoch=epoch) for epoch in (1, 2, 3, 4)))
        driver.evict(0)
        driver.report(0, *(at(epoch - 2, epoch / 10 + 0.001, epoch=epoch) for epoch in (3, 4, 5)))
        assert values_of(driver[0]) == [0.1, 0.2, 0.3, 0.4, 0.501]

    def test_loses_no_more_than_the_report_that_equals_an_earlier_one_by_chance(self):
        driver = Driver(total=1, trial={"resumes": True})
        driver.report(0, *stepped(range(4), (0.5, 0.8, 0.79, 0.82)))
        driver.evict(0)
        for report in stepped(range(3), (0.8, 0.9, 0.85)):
            driver.report(0, report)
            driver.restart()
        assert (values_of(driver[0]), driver.status.warnings) == ([0.5, 0.8, 0.79, 0.82, 0.9, 0.85], None)

    def test_may_count_its_steps_within_each_epoch(self):
        reports = [at(step, epoch + step / 10, epoch=epoch) for epoch in (1, 2, 3) for step in (1, 2, 3)]
        driver = Driver(total=1, trial={"resumes": True})
        driver.report(0, *reports[:6])
        driver.evict(0)
        driver.complete(0, *reports[4:])
        assert values_of(driver[0]) == [report.values["score"] for report in reports]

    def test_may_start_its_steps_again_every_time(self):
        driver = Driver(total=1, trial={"resumes": True})
        for start in (0, 2, 4):
            driver.report(0, *stepped((0, 1), self.CURVE[start : start + 2]))
            driver.evict(0)
        assert tuple(values_of(driver[0])) == self.CURVE


class TestTheValuesBesideAScore:
    SCORES = (0.5, 0.9, 0.7)

    @pytest.mark.parametrize(
        "reports",
        [
            pytest.param(lambda n, score: [at(None, score, test=n)], id="together"),
            pytest.param(lambda n, score: [at(n, score), Report({"test": n}, n)], id="after"),
            pytest.param(lambda n, score: [Report({"test": n}, n), at(n, score)], id="before"),
            pytest.param(lambda n, score: [at(None, score), Report({"test": n})], id="after, with no step"),
            pytest.param(lambda n, score: [Report({"test": n}), at(None, score)], id="before, with no step"),
        ],
    )
    def test_are_those_of_its_report(self, reports):
        driver = Driver(total=1)
        for n, score in enumerate(self.SCORES, 1):
            for report in reports(n, score):
                driver.report(0, report)
                driver.restart()
        driver.complete(0, Report({"size": 7}))
        assert driver.sweep.result().best_metrics == {"score": 0.9, "test": 2, "size": 7}

    def test_are_the_last_if_the_last_value_is_the_score(self):
        driver = Driver(total=1, objective={"scoreBy": "last"})
        driver.complete(0, *(at(n, score, test=n) for n, score in enumerate(self.SCORES, 1)))
        assert driver.sweep.result().best_metrics == {"score": 0.7, "test": 3}
