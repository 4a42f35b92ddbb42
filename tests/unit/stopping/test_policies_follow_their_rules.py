import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.engine import Driver

NAN = math.nan
POLICIES = [
    {"type": "bandit", "slackFactor": 0.2},
    {"type": "bandit", "slackAmount": 0.2},
    {"type": "median"},
    {"type": "truncation", "truncationPercentage": 50},
    {"type": "asha", "reductionFactor": 2},
]


def judge(policy, *curves, **spec):
    driver = Driver(earlyTermination=policy, total=len(curves), **spec)
    driver.report_together(*curves)
    return driver


def stopped(policy, *curves, **spec):
    return [index for index, phase in enumerate(judge(policy, *curves, **spec).phases) if phase == "Stopped"]


def judged_intervals(policy, length):
    """The intervals at which a hopeless trial that gets there in one leap is stopped."""
    verdicts = (judge(policy, [1.0] * length, [0.0] * count)[1].verdict for count in range(1, length + 1))
    return sorted({verdict.interval for verdict in verdicts if verdict})


def test_bandit_with_a_factor():
    assert stopped({"type": "bandit", "slackFactor": 0.2}, [0.8], [0.665], [0.67]) == [1]


def test_bandit_with_interval_100_and_delay_200():
    policy = {"type": "bandit", "slackFactor": 0.2, "evaluationInterval": 100, "delayEvaluation": 200}
    assert judged_intervals(policy, 410) == [200, 300, 400]


def test_bandit_waits_for_its_delay():
    policy = {"type": "bandit", "slackFactor": 0.1, "delayEvaluation": 5}
    assert stopped(policy, [1] * 5, [0.9] * 4) == []
    assert stopped(policy, [1] * 5, [0.9] * 5, [0.9095] * 5) == [1]


def test_bandit_with_an_amount_forgives_rounding_error():
    assert stopped({"type": "bandit", "slackAmount": 0.2}, [0.8], [0.59], [0.6]) == [1]


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_bandit_below_zero(goal, sign):
    driver = judge({"type": "bandit", "slackFactor": 0.2}, [0.5 * sign], [0.61 * sign], [0.6 * sign], goal=goal)
    assert driver.phases == ["Running", "Stopped", "Running"]
    assert driver[1].verdict.threshold == pytest.approx(0.6 * sign)


def test_median_holds_the_best_value_against_the_median_of_means():
    curves = [0.8, 0.81], [0.79, 0.83], [0.8, 0.84], [0.9, 0.9], [0.9, 1.0]
    driver = judge({"type": "median", "delayEvaluation": 2}, *curves)
    assert driver.phases == ["Stopped", *["Running"] * 4]
    assert driver[0].verdict.threshold == pytest.approx(0.82)


def test_median_is_not_moved_by_an_outlier():
    verdict = judge({"type": "median"}, [0.1], [0.2], [9.0])[0].verdict
    assert verdict.to_dict() == {"policy": "median", "interval": 1, "value": 0.1, "threshold": 0.2}


def test_interval_2_and_delay_5():
    assert judged_intervals({"type": "median", "evaluationInterval": 2, "delayEvaluation": 5}, 11) == [6, 8, 10]


def test_truncation_rounds_down():
    policy = {"type": "truncation", "truncationPercentage": 20}
    assert stopped(policy, [3], [1], [4], [2], [5]) == [1]
    assert stopped(policy, [3], [1], [4], [2]) == []


def test_truncation_looks_at_the_value_and_not_at_the_best():
    assert stopped({"type": "truncation", "truncationPercentage": 40}, [5, 1], [2, 2], [9, 9]) == [0]


@pytest.mark.parametrize(("exclude", "phase"), [(False, "Stopped"), (True, "Running")])
def test_truncation_can_leave_finished_trials_out(exclude, phase):
    policy = {"type": "truncation", "truncationPercentage": 50, "excludeFinishedTrials": exclude}
    driver = Driver(earlyTermination=policy, total=2)
    driver.complete(0, 0.9, 0.9)
    driver.report(1, 0.1)
    assert driver[1].phase == phase


def test_asha_judges_only_at_rungs():
    assert judged_intervals({"type": "asha", "delayEvaluation": 2}, 60) == [2, 6, 18, 54]


def test_asha_rounds_up():
    assert stopped({"type": "asha"}, [1], [2], [3], [4]) == [0, 1]


def test_a_grid_runs_each_point_once():
    space = {"a": {"type": "choice", "values": [1, 2, 3]}, "b": {"type": "choice", "values": [16, 32]}}
    driver = Driver(searchSpace=space, sampling={"algorithm": "grid"}, total=None)
    points = sorted((trial.parameters["a"], trial.parameters["b"]) for trial in driver.sweep.trials.values())
    assert points == [(a, b) for a in (1, 2, 3) for b in (16, 32)]


def test_under_score_by_last_the_value_at_the_interval_counts():
    policy, curves = {"type": "bandit", "slackAmount": 0.1, "delayEvaluation": 2}, ([0.9, 0.2], [0.5, 0.85])
    assert stopped(policy, *curves) == []
    assert stopped(policy, *curves, objective={"scoreBy": "last"}) == [0]


@pytest.mark.parametrize("policy", POLICIES)
class TestEveryPolicy:
    def test_ties_survive(self, policy):
        assert stopped(policy, *[[0.1] * 30] * 4) == []

    @pytest.mark.parametrize("value", [NAN, math.inf, -math.inf])
    def test_a_trial_with_no_finite_value_ranks_last(self, policy, value):
        driver = judge(policy, [value], [-5.0])
        assert driver.phases == ["Stopped", "Running"]
        assert (driver[0].score, driver[0].intervals, driver[0].verdict.value) == (None, 1, None)

    def test_nothing_is_stopped_while_no_trial_has_a_finite_value(self, policy):
        assert stopped(policy, [NAN], [NAN]) == []

    def test_it_waits_for_min_trials(self, policy):
        assert stopped(policy | {"minTrials": 3}, [1], [0], []) == []

    def test_a_trial_is_judged_again_when_another_gets_there(self, policy):
        driver = judge(policy, [0.1] * 4, [])
        driver.report(1, 0.9)
        assert (driver[0].phase, driver[0].verdict.interval) == ("Stopped", 1)

    def test_finished_trials_are_peers(self, policy):
        driver = Driver(earlyTermination=policy, total=2)
        driver.complete(0, 0.9, 0.9)
        driver.report(1, 0.1)
        assert driver[1].phase == "Stopped"

    def test_a_trial_at_its_last_report_is_left_to_save_its_model(self, policy):
        driver = Driver(earlyTermination=policy, total=2)
        driver.complete(0, 0.9)
        driver.report(1, 0.1)
        assert driver[1].phase == "Running"
        driver.report(1, 0.1)
        assert driver[1].phase == "Stopped"

    @pytest.mark.parametrize(("saving", "patience"), [(0, 10), (20, 60)])
    def test_but_not_for_far_longer_than_others_needed(self, policy, saving, patience):
        driver = Driver(earlyTermination=policy, total=2)
        driver.wait(1)
        driver.report(0, 0.9)
        driver.wait(saving)
        driver.complete(0)
        driver.restart()
        driver.report(1, 0.1)
        driver.wait(patience - 1)
        assert (driver[1].phase, driver.wake_at) == ("Running", driver.now + 1)
        driver.wait(1)
        assert driver[1].phase == "Stopped"

    def test_the_holder_of_the_best_score_is_spared(self, policy):
        assert stopped(policy, [0.1, 0.1, 0.95], [0.9]) == []

    def test_a_replaced_curve_is_no_longer_a_peer(self, policy):
        driver = judge(policy, [0.9], [])
        driver.evict(0)
        driver.report_together([0.1], [0.1])
        assert driver.phases == ["Running", "Running"]

    @given(curves=st.lists(st.lists(st.floats(-9, 9) | st.just(NAN), max_size=6), min_size=2, max_size=6))
    def test_minimizing_is_maximizing_the_negative(self, policy, curves):
        mirrored = [[-value for value in curve] for curve in curves]
        assert stopped(policy, *curves) == stopped(policy, *mirrored, goal="minimize")


def by_the_book(policy, curves, index):
    """The rules as the manual words them, with no regard for speed."""
    own = curves[index]
    reached = [n for n in range(1, len(own) + 1) if sum(len(curve) >= n for curve in curves) >= 2]
    eligible = [n for n in reached if policy["type"] != "asha" or n in (1, 2, 4)]
    if not eligible or max(own) == max(max(curve) for curve in curves):
        return False
    n = eligible[-1]
    peers = [curve[:n] for curve in curves if len(curve) >= n]
    best, leader = max(own[:n]), max(map(max, peers))
    match policy:
        case {"slackFactor": factor}:
            return best < round(leader / (1 + factor) if leader >= 0 else leader * (1 + factor), 9)
        case {"slackAmount": amount}:
            return best < leader - amount
        case {"type": "median"}:
            return best < round(statistics.median(map(statistics.mean, peers)), 9)
        case {"type": "truncation"}:
            return sum(peer[-1] <= own[n - 1] for peer in peers) <= len(peers) // 2
    return sum(max(peer) > best for peer in peers) >= math.ceil(len(peers) / 2)


@pytest.mark.parametrize("policy", POLICIES)
@given(curves=st.lists(st.lists(st.integers(-6, 6), min_size=1, max_size=5), min_size=2, max_size=7))
def test_verdicts_agree_with_a_plain_reading_of_the_rules(policy, curves):
    assert stopped(policy, *curves) == [index for index in range(len(curves)) if by_the_book(policy, curves, index)]
