import math

import numpy as np
import pytest

from sweepjob.search import make_sampler
from sweepjob.search.history import Observation
from tests.unit.search.sweeping import choice, drawn, history_of, space_of, sweep, uniform

HARTMANN_WEIGHTS = np.array([1, 1.2, 3, 3.2])
HARTMANN_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin_regret(parameters):
    x, y = parameters["x"], parameters["y"]
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10 - 0.397887


def hartmann_regret(parameters):
    offsets = np.array(list(parameters.values())) - HARTMANN_CENTRES
    return 3.32237 - HARTMANN_WEIGHTS @ np.exp(-(HARTMANN_WIDTHS * offsets**2).sum(axis=1))


@pytest.mark.parametrize(
    ("expressions", "regret", "trials"),
    [
        ({"x": uniform(-5, 10), "y": uniform(0, 15)}, branin_regret, 30),
        ({name: uniform() for name in "abcdef"}, hartmann_regret, 40),
    ],
    ids=["branin", "hartmann-6"],
)
def test_it_beats_random_over_twenty_seeds(expressions, regret, trials):
    space = space_of(**expressions)

    def regrets(algorithm):
        runs = (sweep(algorithm, space, trials, lambda parameters: -regret(parameters), seed) for seed in range(20))
        return np.array([-max(observation.score for observation in run) for run in runs])

    bayesian, random = regrets("bayesian"), regrets("random")
    assert np.median(bayesian) < np.median(random) / 3
    assert (bayesian < random).sum() >= 15


def test_it_finds_the_best_branch_of_a_conditional_space_and_tunes_inside_it():
    rate = {"type": "loguniform", "min": 1e-6, "max": 1}
    optimizers = choice({"name": "sgd", "lr": rate}, {"name": "adam", "lr": rate}, {"name": "none"})
    space = space_of(optimizer=optimizers, width=choice(512, 16, 64, 256, 32, 128), activation=choice("a", "b", "c"))

    def objective(parameters):
        optimizer = parameters["optimizer"]
        quality = {"sgd": -1, "adam": 0, "none": -3}[optimizer["name"]]
        quality -= abs(math.log10(optimizer.get("lr", 1e-4)) + 4) / 2
        return quality - abs(math.log2(parameters["width"]) - 7) / 3 + (parameters["activation"] == "b") / 2

    bests = [max(o.score for o in sweep("bayesian", space, 45, objective, seed)) for seed in range(5)]
    assert np.median(bests) > 0.45


def test_it_keeps_away_from_where_trials_fail():
    def objective(parameters):
        return None if parameters["x"] > 0.5 else parameters["x"] - parameters["y"] ** 2

    runs = [sweep("bayesian", space_of(x=uniform(), y=uniform()), 30, objective, seed) for seed in range(5)]
    assert np.mean([observation.state == "failed" for run in runs for observation in run[15:]]) < 0.25


@pytest.mark.parametrize(("winners_start_slowly", "side"), [(True, 1), (False, 0)])
def test_a_few_long_trials_teach_it_whether_to_trust_the_many_short_ones(winners_start_slowly, side):
    def observe(index, parameters):
        start = 1 - parameters["x"]
        end = 1 + (parameters["x"] if winners_start_slowly else start)
        scores = np.linspace(start, end, 50).tolist() if index % 15 == 0 else [start]
        return Observation(parameters, "stopped" if index % 15 else "complete", scores[-1], len(scores), scores)

    space = space_of(x=uniform(), y=uniform())
    history = history_of([observe(*numbered) for numbered in enumerate(drawn("sobol", space, 120))])
    proposals = [make_sampler("bayesian", space, seed).propose(history)["x"] for seed in range(2, 22)]
    assert np.median(proposals) == pytest.approx(side, abs=0.25)


def test_trials_that_run_at_once_are_spread_out():
    space = space_of(x=uniform(), y=uniform())
    observations = sweep("random", space, 10, lambda parameters: -((parameters["x"] - 0.4) ** 2) - parameters["y"])
    sampler = make_sampler("bayesian", space, 1)
    for _ in range(4):
        observations.append(Observation(sampler.propose(history_of(observations)), "running", None, 0, []))
    points = [list(observation.parameters.values()) for observation in observations[10:]]
    assert min(math.dist(a, b) for index, a in enumerate(points) for b in points[:index]) > 0.03


@pytest.mark.parametrize("scores", [[0.0], [None], [1e308, -1e308, 5e-324], [1.0, None, 1.0]])
def test_it_goes_on_whatever_the_scores(scores):
    values = iter(scores * 20)
    assert len(sweep("bayesian", space_of(x=uniform(), y=choice("a", "b")), 20, lambda _: next(values))) == 20
