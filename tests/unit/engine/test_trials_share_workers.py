import statistics

import pytest

from sweepjob.engine import events
from sweepjob.process.memory import Gauge, Usage
from tests.support.engine import Driver
from tests.support.sharing import SharedWorkers

LAWS = {
    "one trial fills the GPU": lambda crowd, _: 1 if crowd == 1 else 0.9,
    "eight fit": lambda crowd, _: min(crowd, 8) * 0.99**crowd,
    "a crowd thrashes": lambda crowd, _: min(crowd, 4) * min(1, 5 / crowd),
    "the trials get heavier": lambda crowd, trial: min(crowd, 6) if trial < 80 else crowd**-0.15,
    "the trials get lighter": lambda crowd, trial: min(crowd, 6) if trial > 60 else crowd**-0.15,
}


def virtual_seconds(law, trials_each):
    workers = SharedWorkers(law)
    workers.run(trials_each, 200)
    return workers.now


@pytest.mark.parametrize("name", LAWS)
def test_auto_does_nearly_as_well_as_the_best_fixed_number(name):
    best = min(virtual_seconds(LAWS[name], trials_each) for trials_each in (1, 4, 8))

    assert best / virtual_seconds(LAWS[name], "auto") > 0.95


def test_auto_does_not_wander_up_a_plateau_on_a_noisy_machine():
    choices = []
    for seed in range(4):
        workers = SharedWorkers(LAWS["one trial fills the GPU"], seed=seed, noise=0.15, start_seconds=0.05)
        workers.run("auto", 60)
        choices += workers.choices

    assert statistics.median(choices) <= 2


@pytest.mark.parametrize("trials_each", [4, "auto"])
def test_only_a_trial_that_runs_out_of_memory_by_itself_fails(trials_each):
    workers = SharedWorkers(lambda crowd, _: crowd, count=2, memory=lambda trial: {5: 1.1, 9: 0.9}.get(trial, 0.2))

    trials = workers.run(trials_each, 30).trials

    assert [trial.spec.index for trial in trials if trial.status.failures] == [5]
    assert [trial.spec.index for trial in trials if trial.status.phase != "Succeeded"] == [5]
    assert trials[5].status.attempt > 1


def test_costs_add_up_to_the_workers_time_and_neighbours_cause_no_timeout():
    alone, crowded = (SharedWorkers(lambda *_: 1) for _ in range(2))
    longest = max(trial.status.running_seconds for trial in alone.run(1, 12).trials)

    statuses = [trial.status for trial in crowded.run(4, 12, trialTimeout=f"{1.1 * longest:.0f}s").trials]

    assert {status.phase for status in statuses} == {"Succeeded"}
    assert max(status.running_seconds for status in statuses) > 2 * longest
    assert sum(status.own_seconds for status in statuses) == pytest.approx(crowded.now - 1)


def test_a_shared_trials_timeout_outlasts_a_restart():
    driver = Driver(total=1, limits={"trialTimeout": "10s"}, workers={"count": 1, "trialsEach": 4})
    driver.wait(2)
    driver.tell(0, events.Shared(4))
    driver.wait(8)
    driver.restart()

    assert driver.wake_at == 2 + 8 * 4


@pytest.mark.parametrize(("concurrent", "running"), [(None, 6), (4, 4)])
def test_the_workers_decide_how_many_trials_run_unless_the_user_has(concurrent, running):
    driver = Driver(concurrent=concurrent, sampling={"algorithm": "bayesian"}, workers={"count": 2, "trialsEach": 3})

    assert driver.status.trials.running == running


@pytest.mark.parametrize(("start", "has_advice"), [(2, False), (3, True)])
def test_a_sweep_that_spends_a_fifth_of_its_time_on_starts_names_workers(start, has_advice):
    driver = Driver(total=5, concurrent=1, slow_to_start=range(5))
    for index in range(5):
        driver.wait(start)
        driver.tell(index, events.Started())
        driver.wait(10)
        driver.complete(index, 1)

    assert ("spec.workers" in (driver.status.advice or "")) == has_advice


def test_the_scarcest_memory_decides_how_many_fit():
    gauge = Gauge(lambda: 0, gpus=())
    gauge.close()
    gauge.take({"first": Usage(20, 100), "second": Usage(40, 100)}, crowd=2)
    gauge.take({"first": Usage(20, 100), "second": Usage(10, 100)}, crowd=2)

    assert gauge.fits == 4
