import math

import pytest

from sweepjob.analysis.columns import parameter_columns
from sweepjob.analysis.edges import crowded_edges
from sweepjob.analysis.importance import parameter_importance
from tests.support.recorded import sweep

RATE = {"type": "loguniform", "min": 1e-4, "max": 1}


@pytest.mark.parametrize(
    ("expression", "score", "edges"),
    [
        (RATE, lambda x: -x, [("x", "lower", 1e-4)]),
        (RATE, lambda x: -abs(math.log10(x) + 2), []),
        ({"type": "choice", "values": [16, 64, 32]}, lambda x: x, [("x", "upper", 64)]),
        ({"type": "randint", "upper": 5}, lambda x: x, [("x", "upper", 4)]),
        ({"type": "choice", "values": [16, 32]}, lambda x: x, []),
        ({"type": "uniform", "min": 0, "max": 1}, lambda x: -x, []),
        ({"type": "normal", "mu": 0, "sigma": 1}, lambda x: x, []),
    ],
)
def test_edges(expression, score, edges):
    space = {"x": expression, "idle": {"type": "uniform", "min": 1, "max": 2}}
    result = sweep(60, trainer=lambda drawn: [score(drawn["x"])], searchSpace=space)
    columns = parameter_columns(result)
    found = crowded_edges(result, columns, parameter_importance(result.trials, columns))
    assert [(edge.name, edge.side, edge.bound) for edge in found] == edges
