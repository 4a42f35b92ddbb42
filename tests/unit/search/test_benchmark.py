"""The benchmark's own arithmetic, and one short run of it."""

import numpy as np
import pytest

from benchmarks.search.figures import compare, regret_curve, speedup
from benchmarks.search.ours import OURS
from benchmarks.search.tasks import Replay, load_tasks

TASK = next(task for task in load_tasks() if task.name == "digits-classifier")


def test_regret_is_0_at_the_best_row_and_1_from_the_median_down():
    assert TASK.regrets[np.nanargmax(TASK.curves) // TASK.epochs] == 0
    assert (TASK.regrets == 1).mean() == pytest.approx(0.5, abs=0.01)


def test_a_replay_gives_the_nearest_row_and_never_the_same_one_twice():
    replay = Replay(TASK)
    parameters = {p.name: p.value(position) for p, position in zip(TASK.parameters, TASK.positions[7], strict=True)}
    assert list(replay.train(parameters)) == TASK.curves[7].tolist()
    for _ in range(20):
        replay.train(parameters)
    assert len(set(replay.rows)) == 21


def test_the_speedup_is_taken_at_the_lowest_regret_that_both_reach():
    fast, slow = np.array([1, 0.4, 0.2, 0.1, 0.1, 0.1]), np.array([1, 1, 1, 0.9, 0.6, 0.4])
    assert (speedup(fast, slow), speedup(slow, fast)) == (3, 1 / 3)
    fast_runs, slow_runs = ([np.array([curve] * 3)] for curve in (fast, slow))
    estimates = compare({"a": fast_runs, "b": slow_runs}, {"a": slow_runs, "b": slow_runs})
    assert [estimate.value for estimate in estimates] == pytest.approx([3, 1, 3**0.5])


def test_only_finished_trials_count_and_at_the_epochs_that_all_workers_spent():
    finishes = OURS["random-none"](TASK, 0, 4, 8)
    assert [spent for spent, _ in finishes] == [200] * 4 + [400] * 4
    regrets = regret_curve(TASK, finishes, 8)
    assert (regrets[198], regrets[-1]) == (1, min(TASK.regrets[row] for _, row in finishes))


def test_bayesian_with_adaptive_beats_plain_random_search_on_recorded_curves():
    def regret(method):
        return np.mean([regret_curve(TASK, OURS[method](TASK, seed, 4, 10), 10)[-1] for seed in range(5)])

    assert regret("adaptive") < 0.7 * regret("random-none")


def test_tasks_whose_runs_on_a_seed_are_alike_give_no_narrower_interval_than_one_of_them():
    ours = np.array([[1] * wait + [0] * (9 - wait) for wait in range(1, 8)], float)
    theirs = np.linspace([1] * 7, [0.5] * 7, 9, axis=1)
    [one, _], [four, _] = (compare({"a": [ours] * count}, {"a": [theirs] * count}) for count in (1, 4))
    assert one.low < one.high
    assert four == pytest.approx(one)
