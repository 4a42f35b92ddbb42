import pytest

from sweepjob.api.meta import Metadata
from sweepjob.engine.warm_start import choose_parents
from sweepjob.errors import ManifestError
from sweepjob.search.model.evidence import Evidence
from tests.support.engine import Driver, sweep_job

FOUR_POINTS = {"searchSpace": {"x": {"type": "randint", "upper": 4}}}
MEDIAN = {"earlyTermination": {"type": "median"}}


def finished(*curves, name="parent", **spec):
    driver = Driver(name=name, total=len(curves), **spec)
    for index, curve in enumerate(curves):
        driver.complete(index, *curve)
    return driver.sweep.result()


def child(parent, warm_start=None, **spec):
    return Driver(parents=[parent], warmStart={"parents": ["parent"], **(warm_start or {})}, **spec)


def test_parents_trials_are_not_run_again_and_count_toward_nothing():
    parent = finished([0.9], [0.8], **FOUR_POINTS)
    driver = child(parent, total=3, **FOUR_POINTS)
    driver.complete(0, 0.1)
    driver.complete(1, 0.2)
    trials = [*parent.trials, *driver.sweep.result().trials]
    assert sorted(trial.spec.parameters["x"] for trial in trials) == [0, 1, 2, 3]
    assert (driver.status.trials.total, driver.status.best_trial.score, driver.status.parents) == (2, 0.2, ["parent"])


@pytest.mark.parametrize(("compare", "phase"), [(True, "Stopped"), (False, "Running")])
def test_the_policy_compares_with_parents_curves_unless_told_not_to(compare, phase):
    driver = child(finished([0.9], [0.8], [0.7]), {"compareCurves": compare}, total=2, **MEDIAN)
    driver.report_together([0.5, 0.6], [0.5])
    assert driver[1].phase == phase


@pytest.mark.parametrize(("own_length", "parents_depth"), [(1, 1), (7, 1), (8, 0.5), (40, 0.1)])
def test_the_model_takes_a_parents_runs_as_cut_short_once_the_sweep_trains_twice_as_long(own_length, parents_depth):
    driver = child(finished([0.9] * 4), total=3)
    driver.complete(0, *[0.5] * own_length)
    driver.complete(1, 0.4)
    [history] = driver.sweep.prepare_draw().args
    evidence = Evidence(history.observations)
    assert 10 ** evidence.samples(evidence.scored, 10).depths[:3] == pytest.approx([parents_depth, 1, 1])


def test_a_resumed_trial_keeps_its_parameters_and_continues_its_curve():
    parent = finished([0.9, 0.9], [0.1, 0.2])
    old = parent.trials[1]
    driver = child(parent, {"resumeTrials": [old.metadata.name]}, total=2, **MEDIAN)
    driver.report(1, 0.5, 0.95)
    driver.restart()
    driver.report(0, 0.3)
    assert (driver[0].parameters, driver[0].resume_from.trial) == (old.spec.parameters, old.metadata.name)
    assert (driver[0].phase, driver[0].curve.to_record().values) == ("Running", [0.1, 0.2, 0.3])


def test_an_unknown_trial_cannot_be_resumed():
    with pytest.raises(ManifestError, match="no parent has a trial called 'nope'"):
        child(finished([0.9]), {"resumeTrials": ["nope"]})


@pytest.mark.parametrize(
    ("candidates", "advice"),
    [
        (list, "does not exist"),
        (lambda: [sweep_job(name="parent")], "has not finished"),
        (lambda: [finished([1], goal="minimize").sweep], "set out to minimize"),
    ],
)
def test_an_unfit_parent_is_refused(candidates, advice):
    with pytest.raises(ManifestError, match=advice):
        choose_parents(sweep_job(warmStart={"parents": ["parent"]}), candidates())


def test_a_selector_takes_the_five_newest_that_fit():
    def labelled(day, team="vision", **spec):
        metadata = Metadata(name=f"day-{day}", labels={"team": team}, creation_timestamp=f"2030-01-0{day}T00:00:00Z")
        return finished([1], **spec).sweep.model_copy(update={"metadata": metadata})

    candidates = [labelled(9, team="speech"), labelled(8, goal="minimize"), *map(labelled, range(7, 0, -1))]
    parents = choose_parents(sweep_job(warmStart={"selector": {"team": "vision"}}), candidates)
    assert [parent.metadata.name for parent in parents] == [f"day-{day}" for day in range(3, 8)]
