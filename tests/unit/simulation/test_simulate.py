import pytest

from sweepjob import simulate
from sweepjob.errors import ManifestError
from tests.support.engine import sweep_job


def steady(parameters):
    return [parameters["x"]] * 5


def test_a_plain_manifest_gives_the_json_form_of_a_sweep_and_its_trials():
    spec = {
        "objective": {"primaryMetric": "loss", "goal": "minimize"},
        "searchSpace": {"x": {"type": "choice", "values": [3, 1, 2]}},
        "sampling": {"algorithm": "grid"},
    }
    result = simulate({"spec": spec}, steady).to_dict()
    assert result["sweep"]["status"]["phase"] == "Succeeded"
    assert result["sweep"]["status"]["bestTrial"]["parameters"] == {"x": 1}
    assert [trial["status"]["curve"]["values"] for trial in result["trials"]] == [[3] * 5, [1] * 5, [2] * 5]


def test_a_bad_manifest_is_refused_before_anything_trains():
    with pytest.raises(ManifestError, match="objective"):
        simulate({"spec": {"searchSpace": {}}}, pytest.fail)


@pytest.mark.parametrize(("start_seconds", "ends"), [(0, [5, 5, 10]), (2, [7, 7, 14])])
def test_each_value_takes_a_second_and_each_start_what_it_is_said_to(start_seconds, ends):
    result = simulate(sweep_job(total=3, concurrent=2), steady, start_seconds=start_seconds)
    assert [trial.status.completion_time.timestamp() for trial in result.trials] == ends


@pytest.mark.parametrize("resumes", [False, True])
def test_no_value_is_pulled_that_the_sweep_does_not_use(resumes):
    pulled = []

    def train(parameters):
        for epoch in range(20):
            pulled.append((parameters["x"], epoch))
            yield parameters["x"] + epoch / 100

    job = sweep_job(total=50, concurrent=4, earlyTermination={"type": "adaptive"}, trial={"resumes": resumes})
    trials = simulate(job, train).trials
    assert len(set(pulled)) == len(pulled) == sum(trial.status.intervals for trial in trials) < 50 * 20


def test_an_exception_fails_its_trial_alone():
    def train(parameters):
        yield parameters["x"]
        if parameters["x"] > 0.5:
            raise MemoryError("the batch is too large")

    result = simulate(sweep_job(total=10, limits={"maxFailedTrials": 10}), train)
    assert result.sweep.status.phase == "Succeeded"
    for trial in result.trials:
        assert (trial.status.phase == "Failed") == (trial.spec.parameters["x"] > 0.5)
        assert trial.status.phase != "Failed" or "MemoryError: the batch is too large" in trial.status.message


def test_a_timeout_ends_a_trainer_that_never_would():
    result = simulate(sweep_job(total=2, limits={"timeout": "1m"}), lambda _: iter(lambda: 1.0, None))
    assert [(trial.status.phase, trial.status.intervals) for trial in result.trials] == [("Cancelled", 60)] * 2


def test_each_value_takes_the_seconds_that_it_is_said_to():
    space = {"x": {"type": "choice", "values": [0.1, 2.5]}}
    job = sweep_job(searchSpace=space, sampling={"algorithm": "grid"}, limits={"trialTimeout": "6s"})
    result = simulate(job, steady, seconds=lambda parameters: parameters["x"], start_seconds=0.25)
    outcomes = {
        trial.spec.parameters["x"]: (trial.status.intervals, trial.status.running_seconds) for trial in result.trials
    }
    assert outcomes == {0.1: (5, 0.75), 2.5: (2, 6)}


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_seconds_that_do_not_pass_are_refused(seconds):
    with pytest.raises(ValueError, match="above 0"):
        simulate(sweep_job(), steady, seconds=lambda _: seconds)


def test_a_resumed_trainer_that_yields_dicts_goes_on_after_its_last_interval():
    crashes = [RuntimeError()]

    def train(_):
        for step in (1, 2, 3):
            yield {"loss": -step}
            if step == 3 and crashes:
                raise crashes.pop()
            yield {"score": step, "step": step}

    result = simulate(sweep_job(total=1, trial={"resumes": True, "retries": 1}), train)
    assert (result.trials[0].status.curve.values, result.best_metrics) == ([1, 2, 3], {"score": 3, "loss": -3})
