import pytest

from sweepjob.engine import events
from tests.support.engine import Driver


@pytest.mark.parametrize(("resumes", "phase"), [(True, "Paused"), (False, "Cancelled")])
def test_a_trial_that_a_limit_has_cancelled_may_still_need_its_checkpoint(resumes, phase):
    driver = Driver(total=1, limits={"timeout": "10s"}, trial={"resumes": resumes})
    driver.report(0, 0.5)
    driver.wait(11)

    assert (driver.phases, driver.engine.standing(0).phase) == (["Cancelled"], phase)


def test_a_save_that_was_begun_and_not_ended_is_known_after_a_restart():
    driver = Driver(total=1)
    driver.tell(0, events.Noted(outputs="sweep/trial"))
    driver.restart()
    assert driver.engine.custody(0).is_saving

    driver.tell(0, events.Noted(outputs="sweep/trial", is_saved=True))
    driver.restart()
    assert not driver.engine.custody(0).is_saving
