import pytest

from sweepjob.analysis.columns import parameter_columns
from sweepjob.api.result import SweepResult
from sweepjob.values.plain import as_applied
from tests.support.recorded import sweep


def choice(*values):
    return {"type": "choice", "values": list(values)}


def columns_of(expression):
    """Read back as from a cluster, which drops nulls and writes 1.0 as 1."""
    result = sweep(30, trainer=lambda _: [1], searchSpace={"x": expression})
    return parameter_columns(SweepResult.model_validate(as_applied(result.to_dict())))


@pytest.mark.parametrize(
    ("expression", "scale"),
    [
        ({"type": "uniform", "min": 1e-5, "max": 1}, "linear"),
        ({"type": "loguniform", "min": 1e-5, "max": 1}, "log"),
        ({"type": "qlognormal", "mu": 0, "sigma": 1, "q": 2}, "linear"),  # Some are rounded to 0.
        (choice(16, 32, 64, 128), "log"),
        (choice(10, 40, 70, 100), "linear"),
        (choice(0, 0.001, 0.01, 0.1), "category"),
        (choice(True, False), "category"),
        (choice(1, "auto"), "category"),
    ],
)
def test_scale(expression, scale):
    assert columns_of(expression)[0].scale == scale


def test_any_value_is_a_category_and_null_is_one_too():
    (column,) = columns_of(choice("auto", None, 1.0, 0.5, [1, 2], True))
    assert column.levels == ["0.5", "1", "auto", "null", "[1, 2]", "true"]
    assert set(column.cells) == set(column.levels)


def test_an_inactive_parameter_has_no_value():
    depth, model = columns_of(choice({"model": "linear"}, {"model": "tree", "depth": {"type": "randint", "upper": 3}}))
    assert set(zip(model.cells, depth.cells, strict=True)) == {("linear", None), ("tree", 0), ("tree", 1), ("tree", 2)}
