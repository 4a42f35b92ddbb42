import math
from collections import Counter
from statistics import NormalDist

import pytest
from scipy.stats import kstest

from sweepjob.values.parameters import flatten
from tests.unit.search.sweeping import choice, drawn, space_of, uniform

POSITIONS = [(index + 0.5) / 1000 for index in range(1000)]


def quantiles(expression):
    space = space_of(x=expression)
    return [space.draw([position])["x"] for position in POSITIONS]


def printed(expression):
    return " ".join(repr(parameters["x"]) for parameters in drawn("grid", space_of(x=expression), 100))


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ({"type": "steps", "min": 0, "max": 0.5, "step": 0.1}, "0.0 0.1 0.2 0.3 0.4 0.5"),
        ({"type": "steps", "min": 0.1, "max": 0.35, "step": 0.1}, "0.1 0.2 0.3"),
        ({"type": "steps", "min": -1.0, "max": 2.5}, "-1 0 1 2"),
        ({"type": "steps", "min": 1e-5, "max": 3e-5, "step": 1e-5}, "1e-05 2e-05 3e-05"),
        ({"type": "randint", "upper": 3}, "0 1 2"),
        ({"type": "quniform", "min": 1, "max": 7, "q": 2}, "2 4 6"),
        ({"type": "quniform", "min": 0.1, "max": 0.3, "q": 0.1}, "0.1 0.2 0.3"),
        ({"type": "qloguniform", "logMin": math.log(8), "logMax": math.log(24), "q": 8}, "8 16 24"),
        (uniform(2, 2), "2.0"),
        ({"type": "constant", "value": 3.0}, "3"),
        ({"type": "constant"}, "None"),
        (choice(1, 0.5, "sqrt", True, None), "1.0 0.5 'sqrt' True None"),
        (choice(16.0, 32.0), "16 32"),
        (choice(1, 1.0, True, "1", [1], [True], [1.0]), "1 True '1' [1] [True]"),
        (choice({"type": "cosine"}), "{'type': 'cosine'}"),
    ],
)
def test_a_finite_expression_lists_its_values_with_the_right_types(expression, values):
    assert printed(expression) == values
    assert space_of(x=expression).size == len(values.split(" ")) - values.count(": ")


@pytest.mark.parametrize(
    ("expression", "to_position"),
    [
        (uniform(-2, 6), lambda x: (x + 2) / 8),
        (uniform(1e6, 1e6 + 1), lambda x: x - 1e6),
        ({"type": "loguniform", "min": 1e-5, "max": 1e-1}, lambda x: (math.log10(x) + 5) / 4),
        ({"type": "loguniform", "logMin": -6, "logMax": -1}, lambda x: (math.log(x) + 6) / 5),
        ({"type": "normal", "mu": 10, "sigma": 3}, NormalDist(10, 3).cdf),
        ({"type": "lognormal", "mu": -2, "sigma": 0.5}, lambda x: NormalDist(-2, 0.5).cdf(math.log(x))),
    ],
)
def test_a_real_expression_follows_its_distribution(expression, to_position):
    assert [to_position(value) for value in quantiles(expression)] == pytest.approx(POSITIONS, abs=1e-4)
    sample = [to_position(parameters["x"]) for parameters in drawn("random", space_of(x=expression), 500)]
    assert kstest(sample, "uniform").pvalue > 0.01


def test_every_step_is_as_likely_as_another():
    assert Counter(quantiles({"type": "steps", "min": 1, "max": 4})) == {1: 250, 2: 250, 3: 250, 4: 250}


def test_rounding_past_a_bound_gives_the_nearest_multiple_inside():
    assert Counter(quantiles({"type": "quniform", "min": 1, "max": 11, "q": 4})) == {4: 500, 8: 500}
    assert Counter(quantiles({"type": "quniform", "min": 0, "max": 8, "q": 4})) == {0: 250, 4: 500, 8: 250}


def test_quantized_normals_are_rounded_and_have_no_size():
    assert Counter(quantiles({"type": "qnormal", "mu": 0, "sigma": 1, "q": 2}))[0] == 682
    assert Counter(quantiles({"type": "qlognormal", "mu": 0, "sigma": 1, "q": 2}))[0] == 500
    assert space_of(x={"type": "qnormal", "mu": 0, "sigma": 1, "q": 2}).size is None


def test_rounding_to_six_digits_never_leaves_the_bounds():
    space = space_of(x=uniform(0.12345649, 0.98765461))
    assert [space.draw([position])["x"] for position in (0, 0.3, 1)] == [0.12345649, 0.382716, 0.98765461]


def test_a_conditional_space_gives_only_the_chosen_members():
    decay = {"schedule": {"warmup": choice(0, 5)}, "name": "sgd"}
    space = space_of(optimizer=choice(decay, {"name": "adam", "betas": [0.9, 0.99]}, {}))
    assert [flatten(parameters) for parameters in drawn("grid", space, 9)] == [
        {"optimizer.name": "sgd", "optimizer.schedule.warmup": 0},
        {"optimizer.name": "sgd", "optimizer.schedule.warmup": 5},
        {"optimizer.betas": [0.9, 0.99], "optimizer.name": "adam"},
        {"optimizer": {}},
    ]


def test_leaves_describe_every_dotted_name():
    rate = {"type": "loguniform", "min": 1e-4, "max": 1}
    leaves = space_of(
        optimizer=choice({"name": "sgd", "lr": rate, "momentum": uniform()}, {"name": "adam", "lr": "auto"}),
        data={"type": "constant", "value": {"path": "/data"}},
    ).leaves
    assert {name: (leaf.conditional, leaf.log_scaled, leaf.values) for name, leaf in leaves.items()} == {
        "data.path": (False, False, ["/data"]),
        "optimizer.lr": (False, True, None),
        "optimizer.momentum": (True, False, None),
        "optimizer.name": (False, False, ["sgd", "adam"]),
    }
    assert leaves["optimizer.lr"].listed == ["auto"]
