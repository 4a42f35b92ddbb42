from statistics import median

import pytest

from sweepjob.analysis.columns import parameter_columns
from sweepjob.analysis.replay import replay
from sweepjob.client.arguments import arguments
from sweepjob.client.pinning import pinned_spec
from tests.support.engine import Driver

GRID = {"algorithm": "grid"}


def choice(*values):
    return {"type": "choice", "values": list(values)}


def uniform(low, high):
    return {"type": "uniform", "min": low, "max": high}


def finish(driver, score=lambda parameters: parameters["x"]):
    while driver.trainers:
        index = min(driver.trainers)
        driver.complete(index, score(driver[index].parameters))
    return [trial.parameters for trial in driver.sweep.trials.values()]


def test_a_grid_that_has_ended_runs_only_its_new_points():
    driver = Driver(total=None, searchSpace={"x": choice(1, 2, 3)}, sampling=GRID)
    finish(driver)

    driver.edit(searchSpace={"x": choice(0, 2, 4)})

    assert (driver.status.phase, driver.status.progress) == ("Running", "3/5")
    assert [each["x"] for each in finish(driver)] == [1, 2, 3, 0, 4]
    assert (driver.status.reason, driver.status.progress) == ("SearchSpaceExhausted", "5/5")


@pytest.mark.parametrize(("earlier", "new_trials"), [(None, 4), ({"y": "a"}, 2)])
def test_a_grid_with_a_new_parameter_skips_the_points_that_are_known_to_have_run(earlier, new_trials):
    driver = Driver(total=None, searchSpace={"x": choice(1, 2)}, sampling=GRID)
    finish(driver)

    driver.edit(searchSpace={"x": choice(1, 2), "y": choice("a", "b")}, sampling=GRID | {"earlierValues": earlier})
    driver.restart()

    assert len(finish(driver)) == 2 + new_trials
    driver.retry(0)
    assert driver.attempts[0].parameters == {"x": 1} | (earlier or {})


def test_an_old_trial_is_not_credited_with_a_new_constant():
    driver = Driver(total=1)
    finish(driver)

    driver.edit(searchSpace={"x": uniform(0, 1), "y": {"type": "constant", "value": 3}})
    driver.restart()

    assert list(driver.status.best_trial.parameters) == ["x"]


@pytest.mark.parametrize("algorithm", ["random", "sobol"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_sequence_goes_on_where_it_was(algorithm, restarts):
    settings = {"concurrent": 1, "sampling": {"algorithm": algorithm, "seed": 1}}
    wider = {"x": uniform(0, 1), "y": uniform(0, 1.01)}
    driver = Driver(total=4, searchSpace={"x": uniform(0, 1), "y": uniform(0, 1)}, **settings)
    finish(driver)

    driver.edit(total=8, searchSpace=wider)
    driver.complete(4, 0)
    if restarts:
        driver.restart()

    assert finish(driver)[4:] == finish(Driver(total=8, searchSpace=wider, **settings))[4:]


@pytest.mark.parametrize("algorithm", ["random", "sobol", "bayesian"])
def test_a_finite_space_is_still_used_up_with_no_repeat(algorithm):
    driver = Driver(concurrent=1, searchSpace={"x": choice(*range(5))}, sampling={"algorithm": algorithm, "seed": 1})
    finish(driver)

    driver.edit(searchSpace={"x": choice(*range(3, 9))})

    assert sorted(each["x"] for each in finish(driver)) == list(range(9))
    assert driver.status.progress == "9/9"


def test_of_the_trials_left_outside_only_the_running_ones_go_on_and_cost_a_trial():
    driver = Driver(total=3, searchSpace={"x": choice(1, 2, 3)}, sampling=GRID, slow_to_start=[1, 2])

    driver.edit(searchSpace={"x": choice(3, 4, 5)})
    driver.restart()

    assert driver.phases == ["Running", "Cancelled", "Pending", "Running"]
    assert driver[1].message == "It does not go on, as its x lies outside the search space."
    assert driver.status.progress == "1/4"
    driver.edit(total=9, searchSpace={"x": choice(2, 3, 4)})
    assert [trial.parameters["x"] for trial in driver.sweep.live.values()] == [1, 3, 4, 2]


def test_a_narrowed_grid_can_be_replayed():
    driver = Driver(total=None, searchSpace={"x": choice(1, 2, 3)}, sampling=GRID)
    finish(driver)

    driver.edit(searchSpace={"x": choice(1)})

    assert {outcome.best_score for outcome in replay(driver.engine.result()).outcomes} == {3}


def test_a_trial_that_has_no_value_for_a_placeholder_is_not_started_again():
    driver = Driver(total=2)
    template = {"spec": {"containers": [{"name": "train", "command": ["train", "${{parameters.y}}"]}]}}
    driver.edit(searchSpace={"x": uniform(0, 1), "y": choice(1, 2)})
    driver.evict(0)
    assert driver.phases == ["Running", "Running"]

    driver.edit(trial={"template": template})
    driver.evict(1)

    assert (driver[1].reason, driver.status.trials.total) == ("OutsideSearchSpace", 2)
    assert "sampling.earlierValues" in driver[1].message


def test_a_failed_trial_outside_the_space_is_not_retried():
    driver = Driver(total=2, searchSpace={"x": choice(1, 2)}, sampling=GRID)
    driver.fail(0)
    driver.fail(1)

    driver.edit(searchSpace={"x": choice(2)}, retry={"failed": 1})

    assert driver.phases == ["Failed", "Running"]


def test_new_initial_parameters_run_next_and_old_ones_not_again():
    driver = Driver(total=3, concurrent=1, sampling={"algorithm": "random", "initialParameters": [{"x": 0.25}]})
    driver.complete(0, 0)

    driver.edit(sampling={"algorithm": "random", "initialParameters": [{"x": 0.25}, {"x": 0.75}]})

    assert [each["x"] for each in finish(driver)][::2] == [0.25, 0.75]


@pytest.mark.parametrize(
    "edited",
    [{"x": uniform(-0.5, 1.5)}, {"x": uniform(0.68, 0.9)}, {"x": uniform(0, 1), "y": uniform(0, 1)}],
    ids=["wider", "narrower", "added"],
)
def test_the_sampler_learns_from_the_trials_from_before(edited):
    driver = Driver(total=10, concurrent=1, sampling={"algorithm": "bayesian", "seed": 1})

    def score(parameters):
        return -((parameters["x"] - 0.7) ** 2)

    finish(driver, score)
    driver.edit(total=13, searchSpace=edited)
    first = driver.sweep.prepare_draw()()
    driver.restart()

    assert driver.sweep.prepare_draw()() == first
    assert median(abs(each["x"] - 0.7) for each in finish(driver, score)[10:]) < 0.03


def test_the_best_trial_stays_and_can_be_used_though_it_lies_outside():
    driver = Driver(total=None, searchSpace={"x": choice(1, 9), "old": choice("a")}, sampling=GRID)
    finish(driver)
    driver.edit(searchSpace={"x": choice(1, 2), "new": choice(0.5)})
    finish(driver)

    result, best = driver.engine.result(), driver.status.best_trial
    assert arguments(result.sweep.spec, best.parameters, "args") == ["--old=a", "--x=9"]
    assert list(pinned_spec(result.sweep.spec, best.parameters, {}, None, "seed")["searchSpace"]) == ["x", "old"]
    assert {column.name: (column.cells, column.levels) for column in parameter_columns(result)} == {
        "new": ([None, None, 0.5, 0.5], [0.5]),
        "old": (["a", "a", None, None], ["a"]),
        "x": ([1, 9, 1, 2], [1, 2, 9]),
    }
