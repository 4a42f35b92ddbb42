"""The contract that all samplers keep."""

import json

import pytest

from sweepjob.search import make_sampler
from sweepjob.search.history import History
from tests.unit.search.sweeping import choice, complete, drawn, history_of, space_of, sweep, uniform

FINITE = {
    "batch": choice(64, 16, 32),
    "depth": {"type": "randint", "upper": 5},
    "dropout": {"type": "steps", "min": 0, "max": 0.5, "step": 0.1},
    "fixed": {"type": "constant", "value": {"layers": [1, 2]}},
    "label": choice(*(f"label-{number}" for number in range(20))),
    "optimizer": choice({"name": "sgd", "momentum": {"type": "quniform", "min": 0, "max": 1, "q": 0.25}}, None),
    "width": {"type": "qloguniform", "min": 8, "max": 8192, "q": 8},
}
INFINITE = {
    "a": uniform(-1, 1),
    "b": {"type": "loguniform", "min": 1e-5, "max": 1},
    "c": {"type": "normal", "mu": 0, "sigma": 2},
    "d": {"type": "lognormal", "mu": 0, "sigma": 2},
    "e": {"type": "qnormal", "mu": 0, "sigma": 2, "q": 1},
    "f": {"type": "qlognormal", "mu": 3, "sigma": 1, "q": 0.5},
}
DRAWING = ["random", "sobol", "bayesian"]


@pytest.fixture(params=[*DRAWING, "grid"])
def algorithm(request):
    return request.param


@pytest.fixture
def space(algorithm):
    return space_of(**FINITE, **({} if algorithm == "grid" else INFINITE))


def test_proposals_are_distinct_and_in_the_space(algorithm, space):
    sets = [o.parameters for o in sweep(algorithm, space, 25, lambda parameters: parameters["width"])]
    assert len({space.key(parameters) for parameters in sets}) == 25
    assert json.dumps([space.normalize(parameters) for parameters in sets]) == json.dumps(sets)


def test_a_fresh_sampler_proposes_what_the_old_one_would_have(algorithm, space):
    observations = sweep(algorithm, space, 20, lambda parameters: parameters["depth"] or None)
    for done, observation in enumerate(observations):
        assert make_sampler(algorithm, space, 1).propose(history_of(observations[:done])) == observation.parameters


def test_a_proposal_that_never_ran_is_made_again_even_if_it_was_changed(algorithm, space):
    sampler, history = make_sampler(algorithm, space, 1), History([], set())
    expected = json.dumps(sampler.propose(history))
    sampler.propose(history)["fixed"]["layers"].append(3)
    assert json.dumps(sampler.propose(history)) == expected


def test_sets_that_ran_elsewhere_are_skipped(algorithm):
    space = space_of(x={"type": "randint", "upper": 30})
    history = history_of([complete({"x": x}, -abs(x - 3)) for x in range(30) if x != 27])
    assert make_sampler(algorithm, space, 1).propose(history) == {"x": 27}


@pytest.mark.parametrize(
    ("expressions", "size"),
    [
        ({"a": choice(1, 2, 3), "b": choice(16, 32)}, 6),
        ({"a": {"type": "constant", "value": 1}}, 1),
        ({"a": {"type": "qloguniform", "min": 1e-200, "max": 40, "q": 1}}, 40),
        ({"a": choice({"b": choice(1, 2)}, {"b": choice(2, 3)}, {"b": 1})}, 3),
        ({"a": choice(1, 2, {"b": choice(1, 2, {"c": choice(1, 2, {"d": {"type": "randint", "upper": 20}})})})}, 26),
    ],
    ids=["grid", "constant", "skewed", "overlapping", "nested"],
)
def test_a_finite_space_is_used_up_exactly(algorithm, expressions, size):
    space = space_of(**expressions)
    sets = drawn(algorithm, space, 1000)
    assert len(sets) == len({space.key(parameters) for parameters in sets}) == space.size == size


@pytest.mark.parametrize("algorithm", DRAWING)
def test_a_rounded_normal_ends_at_six_sigmas(algorithm):
    sets = drawn(algorithm, space_of(x={"type": "qnormal", "mu": 0, "sigma": 1, "q": 1}), 1000)
    assert sorted(parameters["x"] for parameters in sets) == list(range(-6, 7))


@pytest.mark.parametrize("algorithm", DRAWING)
def test_another_seed_gives_other_trials(algorithm, space):
    assert drawn(algorithm, space, 1, seed=1) != drawn(algorithm, space, 1, seed=2**53)
