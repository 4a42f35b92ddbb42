import json
import math
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepjob.engine import events
from sweepjob.metrics.report import Report
from tests.support.engine import Driver


def record(driver):
    return driver.sweep.result().trials[0].to_dict()


@given(
    values=st.lists(st.floats(), min_size=1, max_size=20),
    repeats=st.integers(1, 30),
    goal=st.sampled_from(["maximize", "minimize"]),
)
def test_a_restart_in_mid_curve_leaves_no_trace(values, repeats, goal):
    steady, restarted = (Driver(total=1, goal=goal, earlyTermination={"type": "median"}) for _ in range(2))
    reports = [Report({"score": value, "loss": value}) for value in values] * repeats
    steady.report(0, *reports, *reports)
    restarted.report(0, *reports)
    restarted.restart()
    restarted.report(0, *reports)
    assert json.dumps(record(restarted), allow_nan=False) == json.dumps(record(steady))


def test_100_000_reports_keep_the_exact_best_last_and_count_in_little_memory():
    driver, draw = Driver(total=1, earlyTermination={"type": "median"}), random.Random(0).random
    values = [draw() for _ in range(100_000)]
    tracemalloc.start()
    for start in range(0, len(values), 1000):
        driver.report(0, *(Report({"score": value, "loss": -value}) for value in values[start : start + 1000]))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    driver.restart()

    status = record(driver)["status"]
    assert kept < 500_000
    assert (status["intervals"], status["score"]) == (100_000, max(values))
    assert status["curve"]["bestInterval"] == values.index(max(values)) + 1
    assert status["curve"]["checkpoints"][-1][:2] == [100_000, values[-1]]
    (loss,) = status["metrics"]
    assert (loss["count"], loss["last"], loss["min"]) == (100_000, -values[-1], -max(values))


def test_the_first_200_judged_intervals_survive_a_restart():
    driver = Driver(total=2, earlyTermination={"type": "bandit", "slackAmount": 0.5, "evaluationInterval": 7})
    driver.report(0, *[0.0] * 1399, *[1.0] * 100)
    driver.report(1, *[0.0] * 1399)
    driver.restart()
    driver.report(1, 0.0)
    assert driver[1].verdict.interval == 1400


@pytest.mark.parametrize("character", ["x", "<", "\x1b", "\N{GRINNING FACE}"])
@pytest.mark.parametrize("name_length", [120, 248])
def test_a_record_stays_under_64_kib(character, name_length):
    space = {"x": {"type": "constant", "value": "x" * 3900}}
    driver = Driver(total=1, searchSpace=space, earlyTermination={"type": "median", "delayEvaluation": 30_000})
    names = [f"{character * name_length}{number}" for number in range(99)]
    long = -math.pi * 1e-100
    driver.report(0, *[Report(dict.fromkeys(names, long))] * 200, *[long] * 60_000)
    driver.tell(0, events.Noted([f"{number}{character * 400}" for number in range(20)]))
    for _ in range(30):
        driver.wait(0.123456)
        driver.evict(0)
    driver[0].log_tail = character * 100_000
    driver.fail(0)
    as_go_writes_it = json.dumps(record(driver), separators=(",", ":")).replace("<", "\\u003c")
    # The rest is for the metadata that the API server adds.
    assert len(as_go_writes_it) < 60 * 1024
