import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.metrics.batch import MAX_BATCH_BYTES, Batch
from sweepjob.metrics.report import Report

finite = st.floats(allow_nan=False, allow_infinity=False)
reports = st.builds(Report, st.dictionaries(st.text(max_size=9), finite, max_size=3), st.none() | finite)


@given(st.integers(0, 10**9), st.lists(reports, max_size=4), st.booleans())
def test_a_batch_decodes_to_itself(first, reports, final):
    batch = Batch(first, reports, final, ("a note",), "run", {"lr": "0.1"})
    assert Batch.decode(batch.encode()) == batch


def test_values_that_are_not_finite_arrive_as_nan():
    [report] = Batch.decode(Batch(0, [Report({"a": math.inf, "b": math.nan})]).encode()).reports
    assert [math.isnan(value) for value in report.values.values()] == [True, True]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"first": -1, "reports": []}',
        '{"first": 0, "reports": [1]}',
        "[" * 99_999,
        " " * (MAX_BATCH_BYTES + 1),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_a_value_error(text):
    with pytest.raises(ValueError, match=r"batch|Expecting"):
        Batch.decode(text)
