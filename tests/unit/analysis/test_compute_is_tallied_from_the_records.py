from datetime import UTC, datetime

from sweepjob.analysis.compute import assign_slots, tally_compute
from sweepjob.api.trial import Span, TrialStatus
from tests.support.recorded import sweep_of_curves

BANDIT = {"type": "bandit", "slackAmount": 1, "delayEvaluation": 2}


def at(second):
    return datetime.fromtimestamp(second, UTC)


def test_a_stopped_trial_saves_what_was_left_of_the_usual_length():
    trials = sweep_of_curves([[9] * 10, [1] * 10], earlyTermination=BANDIT).trials
    compute = tally_compute([trial.status for trial in trials], at(99))
    assert (compute.used, compute.saved, compute.stopped, compute.full_length) == (12, 8, 1, 10)


def test_the_saving_is_unknown_until_a_trial_has_ended_and_a_running_trial_counts():
    leader, loser = sweep_of_curves([[9] * 10, [1] * 10], earlyTermination=BANDIT).trials
    running = leader.model_copy(update={"status": TrialStatus(phase="Running", spans=[Span(start=at(0))])})
    compute = tally_compute([running.status, loser.status], at(5))
    assert (compute.used, compute.saved) == (7, None)


def test_a_trial_takes_the_slot_that_has_come_free():
    result = sweep_of_curves([[1] * 5, [1] * 2, [1] * 4, [1]], limits={"maxTotalTrials": 4, "maxConcurrentTrials": 2})
    assert assign_slots(result.trials, at(99)) == {0: [(0, 0, 5)], 1: [(1, 0, 2)], 2: [(1, 2, 6)], 3: [(0, 5, 6)]}
