import math
import random

import pytest

from sweepjob.analysis.columns import parameter_columns
from sweepjob.analysis.importance import parameter_importance
from tests.support.recorded import sweep


def importance_for(score, trials=150, seed=1):
    sampling = {"algorithm": "random", "seed": seed}
    result = sweep(trials, trainer=lambda parameters: [score(parameters)], sampling=sampling)
    return parameter_importance(result.trials, parameter_columns(result))


def shares_for(score):
    return {each.name: each.share for each in importance_for(score).shares}


def test_shares_follow_the_variance_that_each_parameter_causes():
    shares = shares_for(lambda p: 2 * math.log10(p["learning_rate"]) / 4 + p["dropout"] / 0.6)
    assert list(shares)[:2] == ["learning_rate", "dropout"]
    assert shares["learning_rate"] == pytest.approx(0.8, abs=0.08)
    assert sum(shares.values()) == pytest.approx(1)


def test_a_peak_counts_though_it_has_no_correlation():
    assert shares_for(lambda p: -abs(p["dropout"] - 0.3))["dropout"] > 0.9


def test_parameters_that_matter_only_together_are_found():
    shares = shares_for(lambda p: (p["dropout"] - 0.3) * (math.log10(p["learning_rate"]) + 3))
    assert min(shares["dropout"], shares["learning_rate"]) > 0.35


def test_a_conditional_parameter_does_not_take_its_parents_credit():
    shares = shares_for(lambda p: p["optimizer"]["name"] == "sgd")
    assert shares["optimizer.name"] > 0.95


def test_a_conditional_parameter_gets_its_own_credit():
    assert next(iter(shares_for(lambda p: p["optimizer"].get("momentum", 0.745)))) == "optimizer.momentum"


def test_an_outlier_does_not_decide():
    shares = shares_for(lambda p: -1e300 if p["learning_rate"] > 0.08 else p["dropout"])
    assert shares["dropout"] > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_answer(seed):
    noise = random.Random(seed)
    assert importance_for(lambda _: noise.random(), trials=60, seed=seed).shares == []


def test_too_few_trials_or_equal_scores_give_no_answer():
    assert importance_for(lambda p: p["dropout"], trials=9).shares == []
    assert importance_for(lambda _: 1.0, trials=20).shares == []
    assert importance_for(lambda _: math.nan, trials=20).trials == 0
