from hypothesis import given, settings
from hypothesis import strategies as st

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.mlflow.joining import MISSING_METRIC_SECONDS, NEXT_CALL_SECONDS, Joiner
from sweepjob.metrics.sources.mlflow.points import Point

SOON = 1.5 * NEXT_CALL_SECONDS


def log(joiner, now, step, run="a", **values):
    """One call for each value, with a poll before it."""
    reports = []
    for name, value in values.items():
        reports += joiner.release_if_due(now)
        reports += joiner.add(run, Point(name, value, int(now * 1000), step, False), step, now)
    return reports


def test_the_first_report_waits_to_learn_what_belongs_to_a_step():
    joiner = Joiner("accuracy", Notes())
    assert log(joiner, 0, 0, accuracy=1) + log(joiner, 1, 0, test=2) == []
    assert joiner.release_if_due(1 + MISSING_METRIC_SECONDS) == [Report({"accuracy": 1, "test": 2}, 0)]


def test_a_report_with_its_usual_metrics_waits_only_for_the_next_call():
    joiner = Joiner("accuracy", Notes())
    log(joiner, 0, 0, accuracy=1, test=2)
    log(joiner, 10, 1, accuracy=3)
    assert log(joiner, 11, 1, test=4, rare=5) == []
    assert joiner.release_if_due(11 + SOON) == [Report({"accuracy": 3, "test": 4, "rare": 5}, 1)]


def test_a_metric_that_stays_away_delays_one_report():
    joiner = Joiner("accuracy", Notes())
    log(joiner, 0, 0, size=9, accuracy=1)
    log(joiner, 10, 1, accuracy=2)
    assert joiner.release_if_due(10 + SOON) == []
    assert log(joiner, 20, 2, accuracy=3) == [Report({"accuracy": 2}, 1)]
    assert joiner.release_if_due(20 + SOON) == [Report({"accuracy": 3}, 2)]


def test_without_steps_time_shows_what_belongs_together():
    joiner = Joiner("accuracy", Notes())
    reports = log(joiner, 0, 0, accuracy=0)
    for epoch in range(1, 4):
        for name in ("test", "accuracy"):
            reports += joiner.add("a", Point(name, epoch, 500 * epoch, 0, False), 0, 0)
    assert (reports + joiner.release())[-2:] == [Report({"test": epoch, "accuracy": epoch}, 0) for epoch in (2, 3)]


def test_runs_are_not_joined():
    joiner = Joiner("accuracy", Notes())
    assert log(joiner, 0, 1, accuracy=1) + log(joiner, 0, 1, run="b", test=2) == [Report({"accuracy": 1}, 1)]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["accuracy", "a", "b"]), st.integers(0, 2), st.sampled_from([0, 0.1, 3]))))
def test_every_value_comes_out_once_in_its_place(calls):
    joiner, now, reports = Joiner("accuracy", Notes()), 0, []
    for value, (name, step, pause) in enumerate(calls):
        reports += log(joiner, now := now + pause, step, **{name: value})
    values = [(*item, report.step) for report in reports + joiner.release() for item in report.values.items()]
    assert values == [(name, value, step) for value, (name, step, _) in enumerate(calls)]
