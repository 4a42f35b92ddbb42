import math

import pytest

from sweepjob import simulate
from sweepjob.engine.crashes import describe_exit
from tests.support.engine import Driver, sweep_job


class TestQuickCrashes:
    @pytest.mark.parametrize("reports", [(0.1, 0.2), ()], ids=["training", "yet to report"])
    def test_do_not_end_a_sweep_with_a_healthy_trial(self, reports):
        driver = Driver(concurrent=3)
        driver.report(0, *reports)
        for index in range(1, 12):
            driver.wait(1)
            driver.fail(index)
        driver.restart()
        assert (driver.status.phase, driver[0].phase) == ("Running", "Running")

    def test_nor_do_those_that_take_no_time(self):
        space = {"x": {"type": "choice", "values": list(range(10))}}
        sampling = {"algorithm": "grid", "initialParameters": [{"x": 0}]}
        job = sweep_job(concurrent=3, searchSpace=space, sampling=sampling)
        result = simulate(job, lambda parameters: [1 / 0] if parameters["x"] else [0.1, 0.9])
        assert (result.sweep.status.phase, result.best_score) == ("Succeeded", 0.9)

    @pytest.mark.parametrize("concurrent", [1, 3, 16])
    @pytest.mark.parametrize("reports", [0, 2])
    def test_end_one_in_which_nothing_works(self, concurrent, reports):
        def train(_):
            yield from [0.1] * reports
            raise RuntimeError("CUDA is not available")

        job = sweep_job(total=1000, concurrent=concurrent)
        status = simulate(job, train, start_seconds=30).sweep.status
        assert (status.reason, status.trials.total <= 5 + 2 * concurrent) == ("TooManyFailedTrials", True)
        assert status.message.endswith("RuntimeError: CUDA is not available")

    def test_raising_the_limit_on_failures_runs_again_what_it_cancelled(self):
        driver = Driver(total=2, limits={"maxFailedTrials": 0})
        driver.report(0, 0.1)
        driver.fail(1)
        driver.restart()
        driver.edit(limits={"maxFailedTrials": 1})
        driver.complete(0, 0.1, 0.9)
        assert (driver.status.phase, driver.status.best_trial.score, driver[0].intervals) == ("Succeeded", 0.9, 2)


TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n    step()\n'


@pytest.mark.parametrize(
    "log",
    [
        f"{TRACEBACK}ValueError: bad width\nwandb: Find logs at: wandb/run-1/logs\n",
        f"{TRACEBACK}ValueError: bad width\nException ignored in: <function f>\n{TRACEBACK}OSError: closed\n",
        f"{TRACEBACK}KeyError: 'a'\n\nDuring handling of the above exception:\n\n{TRACEBACK}ValueError: bad width\n",
        f"[rank0]: ValueError: bad width\n{TRACEBACK}torch.distributed.elastic.errors.ChildFailedError: \n=====\n",
        f"  + Exception Group {TRACEBACK}  | ExceptionGroup: (1)\n  +-+-- 1\n    | ValueError: bad width\nwandb: Bye\n",
        f"{TRACEBACK}\x1b[31mValueError: bad width\x1b[0m\n" + "cleaning up\n" * 2000,
    ],
)
def test_a_failure_quotes_the_exception(log):
    assert describe_exit(1, log) == "The trainer exited with code 1: ValueError: bad width"


def test_a_failure_with_no_exception_quotes_the_last_line():
    assert describe_exit(2, "loading\nno such dataset\n\n") == "The trainer exited with code 2: no such dataset"


class TestAWarmStart:
    SPACE = (
        ("lr", {"type": "loguniform", "min": 1e-4, "max": 1}),
        ("hidden", {"type": "choice", "values": [16, 64, 128]}),
    )

    def train(self, parameters):
        top = 0.8 - 0.03 * (math.log10(parameters["lr"]) + 2) ** 2 + 0.03 * math.log2(parameters["hidden"])
        return [top * (1 - 0.5**epoch) for epoch in range(1, 6)]

    def run(self, train, total, seed, parent=None, **more):
        job = sweep_job(
            name="child" if parent else "parent",
            total=total,
            concurrent=4,
            limits={"maxFailedTrials": 99},
            searchSpace=dict(self.SPACE) | more,
            sampling={"algorithm": "bayesian", "seed": seed},
            warmStart=parent and {"parents": ["parent"]},
        )
        return simulate(job, train, [parent] if parent else [])

    @pytest.mark.parametrize("seed", range(3))
    def test_tries_again_what_crashed_in_the_parent(self, seed):
        parent = self.run(lambda each: [1 / 0] if each["hidden"] == 128 else self.train(each), 20, seed)
        assert self.run(self.train, 12, seed, parent).best_parameters["hidden"] == 128

    def test_learns_from_a_parent_that_lacked_a_parameter_and_says_from_how_much(self):
        parent, dropout = self.run(self.train, 30, 0), {"type": "uniform", "min": 0, "max": 0.5}
        warm, cold = (self.run(self.train, 8, 1, each, dropout=dropout) for each in (parent, None))
        assert warm.sweep.status.parent_trials.to_dict() == {"total": 30, "used": 30}
        assert sum(trial.status.score for trial in warm.trials) > sum(trial.status.score for trial in cold.trials)


class TestAParentsTrialThatIsResumed:
    def child(self, **spec):
        parent = Driver(name="parent", total=2)
        parent.fail(0, 0.99)
        parent.complete(1, 0.5)
        warm_start = {"parents": ["parent"], "resumeTrials": [parent[0].name]}
        return Driver([parent.sweep.result()], warmStart=warm_start, **spec)

    def test_does_not_win_on_its_old_score(self):
        driver = self.child(total=2)
        driver.complete(1, 0.6)
        driver.edit(cancel=True)
        driver.restart()
        assert driver.status.best_trial.score == 0.6

    def test_does_not_take_the_turn_of_initial_parameters_once_the_parent_is_deleted(self):
        driver = self.child(concurrent=1, sampling={"algorithm": "random", "initialParameters": [{"x": 0.25}]})
        driver.parents = ()
        driver.restart()
        driver.complete(0, 0.5)
        assert driver[1].parameters == {"x": 0.25}
