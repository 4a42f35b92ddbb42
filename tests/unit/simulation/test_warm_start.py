from statistics import median

from sweepjob import simulate
from tests.support.engine import sweep_job

SPACE = {name: {"type": "uniform", "min": 0, "max": 1} for name in "abcd"}
WARM = {"warmStart": {"parents": ["parent"]}}


def train(parameters):
    yield -sum((value - 0.3) ** 2 for value in parameters.values())


def run(name, algorithm, seed, parents=(), **spec):
    sampling = {"algorithm": algorithm, "seed": seed}
    job = sweep_job(name=name, total=20, concurrent=4, **{"searchSpace": SPACE, "sampling": sampling, **spec})
    return simulate(job, train, parents)


def test_a_warm_start_reaches_its_parents_quality_in_under_half_the_trials():
    def trials_to_reach(result, score):
        return next((trial.spec.index + 1 for trial in result.trials if trial.status.score >= score), 21)

    warm, cold = [], []
    for seed in range(10):
        parent = run("parent", "bayesian", seed)
        quality = parent.sweep.status.best_trial.score
        warm.append(trials_to_reach(run("child", "bayesian", seed + 100, [parent], **WARM), quality))
        cold.append(trials_to_reach(run("child", "bayesian", seed + 100), quality))
    assert median(warm) < 10 < median(cold)


def test_a_parents_trials_are_not_run_again_even_with_its_seed():
    parent = run("parent", "random", 1)
    child = run("child", "random", 1, [parent], **WARM)
    assert len({tuple(trial.spec.parameters.values()) for trial in [*parent.trials, *child.trials]}) == 40
