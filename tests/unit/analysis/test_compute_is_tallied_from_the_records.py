from datetime import UTC, datetime
from itertools import chain

import pytest

from sweepjob.analysis.compute import Stint, assign_slots, split_time, tally_compute
from sweepjob.api.result import SweepResult
from sweepjob.api.trial import Sharing, Span, TrialStatus
from tests.support.recorded import sweep, sweep_of_curves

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
    assert assign_slots(result.trials, at(99)) == {
        0: [Stint(0, 0, 5)],
        1: [Stint(1, 0, 2)],
        2: [Stint(1, 2, 6)],
        3: [Stint(0, 5, 6)],
    }


def test_the_slots_time_is_split_into_training_stopped_starting_and_idle():
    def train(parameters):
        for epoch in range(10):
            yield [9, 1][parameters["row"]] + epoch / 100

    rows = [{"row": 0}, {"row": 1}]
    spec = {"searchSpace": {"row": {"type": "randint", "upper": 2}}, "sampling": {"initialParameters": rows}}
    stored = sweep(2, trainer=train, earlyTermination=BANDIT, **spec).to_dict()
    # The winner's 10 seconds held 4 of starting and 10 reports, 0.6 s apart.
    stored["trials"][0]["status"]["bookkeeping"]["firstReportSeconds"] = 4.6
    result = SweepResult.model_validate(stored)

    spent = split_time(result, chain(*assign_slots(result.trials, at(10)).values()), at(10))

    assert spent.to_dict() == pytest.approx({"training": 6, "starting": 4, "stopped": 2, "idle": 8})


def test_a_running_trial_is_charged_only_its_share_of_a_worker():
    sharing = Sharing(trials=4, most_trials=4, since=2, own_seconds=2)
    status = TrialStatus(phase="Running", spans=[Span(start=at(0))], bookkeeping={"sharing": sharing})
    assert tally_compute([status], at(10)).used == 2 + 8 / 4
