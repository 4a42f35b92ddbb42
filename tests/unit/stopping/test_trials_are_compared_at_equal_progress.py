import random

import pytest

from sweepjob import simulate
from sweepjob.metrics.report import Report
from tests.support.engine import Driver, sweep_job

POLICIES = [
    {"type": "adaptive"},
    {"type": "asha"},
    {"type": "bandit", "slackFactor": 0.1},
    {"type": "median"},
    {"type": "truncation", "truncationPercentage": 50},
]
SAMPLES = 128_000
every_policy = pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy["type"])


def run(train, batches, policy, *, concurrent=1, seconds=lambda _: 1, **objective):
    job = sweep_job(
        searchSpace={"batch": {"type": "choice", "values": batches}},
        sampling={"algorithm": "grid", "initialParameters": [{"batch": batch} for batch in batches]},
        earlyTermination=policy,
        concurrent=concurrent,
        objective=objective,
    )
    return simulate(job, train, seconds=seconds)


def trainer(best, progress):
    """It reports every 100 updates. The batch size `best` is ahead after any number of samples."""

    def train(parameters):
        batch = parameters["batch"]
        for seen in range(100 * batch, SAMPLES + 1, 100 * batch):
            yield {"score": (0.9 if batch == best else 0.5) * (1 - 0.5 ** (seen / 20_000)), **progress(seen, batch)}

    return train


MEASURES = {
    "epoch": (lambda seen, batch: {"epoch": seen / 12_800, "step": seen / batch}, {}),
    "samples as step": (lambda seen, _: {"step": seen}, {}),
    "steps that count on": (lambda seen, _: {"step": 1e6 + seen}, {}),
    "epochs that count on": (lambda seen, _: {"epoch": 300 + seen / 12_800}, {}),
    "named": (lambda seen, batch: {"tokens": 512 * seen, "step": seen / batch}, {"progressMetric": "tokens"}),
    "named step": (lambda seen, _: {"step": seen}, {"progressMetric": "step"}),
}


@every_policy
@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("concurrent", [1, 3])
@pytest.mark.parametrize("best", [16, 128])
def test_the_trial_that_is_ahead_wins_however_often_it_reports(policy, measure, concurrent, best):
    progress, objective = MEASURES[measure]
    result = run(trainer(best, progress), [128, 64, 16], policy, concurrent=concurrent, **objective)
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": best}, "Succeeded")


@every_policy
@pytest.mark.parametrize("first_epoch", [0, 1])
@pytest.mark.parametrize("best", [16, 128])
def test_whole_epochs_that_several_reports_share_are_enough(policy, first_epoch, best):
    train = trainer(best, lambda seen, batch: {"epoch": first_epoch + (seen - 1) // 25_600, "step": seen / batch})
    result = run(train, [128, 64, 16], policy)
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": best}, "Succeeded")
    assert best == 16 or any(trial.status.phase == "Stopped" for trial in result.trials)


@every_policy
@pytest.mark.parametrize("best", [16, 128])
def test_they_are_enough_too_if_all_trials_start_together(policy, best):
    train = trainer(best, lambda seen, batch: {"epoch": (seen - 1) // 25_600, "step": seen / batch})
    result = run(train, [128, 64, 32, 16], policy, concurrent=4)
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": best}, "Succeeded")


def test_runs_of_one_epoch_are_judged_once_one_has_ended():
    def train(parameters):
        return [{"score": parameters["batch"], "epoch": 0, "step": 100 * count} for count in range(1, 21)]

    result = run(train, [128, 16], {"type": "median"})
    assert [trial.status.intervals for trial in result.trials] == [20, 1]


@every_policy
def test_a_loser_is_still_stopped_and_is_told_where(policy):
    result = run(trainer(128, MEASURES["epoch"][0]), [128, 16], policy)
    status = result.trials[1].status
    assert (status.phase, status.verdict.progress_metric) == ("Stopped", "epoch")
    assert f"at epoch {status.verdict.progress:g}" in status.message
    assert status.intervals < 40


@every_policy
def test_steps_that_count_updates_do_not_favour_a_large_batch(policy):
    def train(parameters):
        batch = parameters["batch"]
        for epoch in range(1, 11):
            yield {"score": (0.9 if batch == 16 else 0.8) * (1 - 0.5**epoch), "step": epoch * 12_800 // batch}

    result = run(train, [128, 64, 16], policy)
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": 16}, "Succeeded")


@every_policy
def test_at_equal_rates_progress_changes_no_decision(policy):
    def outcomes(extra):
        def train(parameters):
            noise = random.Random(parameters["x"])
            for epoch in range(1, 21):
                yield {"score": parameters["x"] * (1 - 0.7**epoch) + noise.gauss(0, 0.02), **extra(epoch)}

        result = simulate(sweep_job(total=30, concurrent=4, earlyTermination=policy), train)
        return [(trial.status.intervals, trial.status.verdict) for trial in result.trials]

    updates = 1 if policy["type"] in ("adaptive", "asha") else 50
    assert outcomes(lambda epoch: {"epoch": epoch, "step": updates * epoch}) == outcomes(lambda _: {})


def test_a_setback_that_is_within_a_trials_own_noise_does_not_stop_it():
    def phase(dip):
        driver = Driver(total=4, earlyTermination={"type": "adaptive"})
        for index in range(3):
            driver.complete(index, *(Report({"score": 0.8, "epoch": epoch}) for epoch in range(1, 21)))
        values = [0.79 - dip * (count % 2) for count in range(24)]
        driver.report(3, *(Report({"score": value, "epoch": count / 4}) for count, value in enumerate(values, 1)))
        return driver[3].phase

    assert (phase(dip=0), phase(dip=0.05)) == ("Stopped", "Running")


@every_policy
def test_a_restart_changes_no_decision(policy):
    def outcomes(restarts):
        driver, chance = Driver(total=8, concurrent=3, earlyTermination=policy), random.Random(4)
        while driver.sweep.live:
            trial = chance.choice(list(driver.sweep.live.values()))
            epoch = (trial.intervals + 1) / (1, 3, 8)[trial.index % 3]
            if epoch > 6:
                driver.complete(trial.index)
            else:
                driver.report(trial.index, Report({"score": trial.parameters["x"] * (1 - 0.5**epoch), "epoch": epoch}))
            if restarts:
                driver.restart()
        return [(trial.phase, trial.intervals, trial.verdict) for trial in driver.sweep.trials.values()]

    undisturbed = outcomes(restarts=False)
    assert outcomes(restarts=True) == undisturbed
    assert any(verdict and verdict.progress for _, _, verdict in undisturbed)


def test_progress_that_is_reported_by_itself_counts():
    def train(parameters):
        for report in trainer(16, MEASURES["epoch"][0])(parameters):
            yield {"score": report["score"]}
            yield {"epoch": report["epoch"]}

    result = run(train, [128, 16], {"type": "bandit", "slackFactor": 0.1})
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": 16}, "Succeeded")


@every_policy
@pytest.mark.parametrize("comes_first", [False, True])
def test_an_epoch_that_is_reported_once_for_several_validations_counts(policy, comes_first):
    def train(parameters):
        if comes_first:
            yield {"epoch": 0}
        for report in trainer(16, lambda seen, _: {"seen": seen})(parameters):
            yield {"score": report["score"]}
            if report["seen"] % 25_600 == 0:
                yield {"epoch": report["seen"] / 25_600}

    result = run(train, [128, 64, 16], policy)
    assert (result.best_parameters, result.best_trial.status.phase) == ({"batch": 16}, "Succeeded")


def test_a_progress_metric_that_never_comes_ends_the_sweep_early():
    result = run(trainer(16, MEASURES["epoch"][0]), [128, 16], {"type": "median"}, progressMetric="epochs")
    status = result.sweep.status
    assert (status.phase, status.reason, result.trials[0].status.intervals) == ("Failed", "MetricNotReported", 3)
    assert "'epochs'" in status.message
    assert "'step', 'epoch'" in status.message


def test_a_progress_metric_that_is_late_is_pointed_out_and_waited_for():
    driver = Driver(total=2, earlyTermination={"type": "median"}, objective={"progressMetric": "epoch"})
    driver.report_together([0.9] * 4, [0.1] * 4)
    assert (driver.phases, driver.status.reason) == (["Running"] * 2, "MetricNotReported")
    driver.report(0, Report({"epoch": 1}))
    assert driver.status.reason is None
