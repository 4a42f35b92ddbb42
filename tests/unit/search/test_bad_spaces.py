import datetime
import math
import subprocess
import sys

import pytest

from sweepjob.errors import ManifestError
from sweepjob.search import make_sampler
from tests.unit.search.sweeping import choice, space_of, uniform


def nested(depth, width=1):
    value = 0
    for _ in range(depth):
        value = [value] * width
    return value


@pytest.mark.parametrize(
    ("expression", "path", "advice"),
    [
        (choice({"lr": uniform(2, 1)}), "x.values[0].lr", "swap them"),
        (choice(1, {"lr": {"type": "uniform", "min": 0}}), "x.values[1].lr.max", "required"),
        (choice({"lr": uniform() | {"maximum": 1}}), "x.values[0].lr.maximum", ""),
        (choice({"a": {"b": {"type": "cosine"}}}), "x.values[0].a.b.type", "type: constant"),
        (choice({"a": {"type": ["uniform"]}}), "x.values[0].a.type", "no type of expression"),
        (choice({"a b": 1}), "x.values[0]", "letters, digits"),
        (choice({"$(rm)": uniform()}), "x.values[0]", "letters, digits"),
        (choice({1: 2}), "x.values[0]", "keys must be text"),
        (choice(1, math.inf), "x.values[1]", "finite"),
        (choice(10**400), "x.values[0]", "finite"),
        (choice("a\0b"), "x.values[0]", "NUL"),
        (choice(datetime.date(2020, 1, 1)), "x.values[0]", "a date is not"),
        ({"type": "quniform", "min": 1, "max": 2, "q": 5}, "x", "no multiple of q (5)"),
        ({"type": "lognormal", "mu": 1000, "sigma": 1}, "x", "natural logarithm"),
        ({"type": "qlognormal", "mu": 0, "sigma": 200, "q": 1}, "x", "overflow"),
        (uniform(-1e308, 1e308), "x", "overflows"),
        (uniform(1, 1 + 1e-14), "x", "type: constant"),
        ({"type": "steps", "min": 0, "max": 1, "step": 1e-300}, "x", "too many values"),
        (choice("a" * 5000), "x", "under 4,096"),
        (choice(nested(500)), "x.values[0]" + "[0]" * 16, "nested more than"),
        (choice(nested(12, width=10)), "", "more than 50,000 values"),
        (choice(*({"name": index, "a": uniform()} for index in range(600))), "x.values[499].a", "at most 500"),
    ],
    ids=range(22),
)
def test_a_bad_expression_is_refused_with_its_path_and_advice(expression, path, advice):
    with pytest.raises(ManifestError) as refusal:
        space_of(x=expression)
    [(found_path, found_advice)] = refusal.value.problems
    assert found_path == f"spec.searchSpace.{path}".rstrip(".")
    assert advice in found_advice


@pytest.mark.parametrize(
    "listing",
    [
        choice(*range(1000)),
        choice(*([index, 0] for index in range(500))),
        choice(*({"a": index, "b": [0]} for index in range(500))),
        choice({"inner": choice(*range(1000)), "rate": uniform()}),
    ],
    ids=["numbers", "lists", "maps", "nested"],
)
def test_a_space_may_list_50_000_values_and_no_more(listing):
    full = {f"p{index}": listing for index in range(50)}
    assert len(space_of(**full).root.members) == 50
    for one_more in (choice(1), {"type": "constant", "value": 1}):
        with pytest.raises(ManifestError, match="more than 50,000 values"):
            space_of(**full, z=one_more)


def test_two_parameters_cannot_share_a_dotted_name():
    with pytest.raises(ManifestError, match=r"both be passed as a\.b"):
        space_of(**{"a": choice({"b": 1}), "a.b": uniform()})


def test_a_grid_names_each_parameter_that_it_cannot_list():
    space = space_of(a=choice({"lr": uniform()}), b=choice(1), c={"type": "qnormal", "mu": 0, "sigma": 1, "q": 1})
    with pytest.raises(ManifestError) as refusal:
        make_sampler("grid", space, 0)
    assert [path for path, _ in refusal.value.problems] == ["spec.searchSpace.a", "spec.searchSpace.c"]


def test_checking_a_space_loads_neither_numpy_nor_scipy():
    program = "import sys, sweepjob.search.space; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
