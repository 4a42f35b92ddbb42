import math
from datetime import timedelta

import pytest

from sweepjob.analysis.replay import replay, typical_policies
from sweepjob.api.policies import AdaptivePolicy, AshaPolicy, BanditPolicy, MedianPolicy
from sweepjob.errors import SweepError
from tests.support.recorded import sweep, sweep_of_curves, while_running

BANDIT = BanditPolicy(slack_amount=1)


def outcome_of(result, policy):
    return replay(result, [policy]).outcomes[0]


def running_time(result):
    return sum(trial.status.running_seconds for trial in result.trials)


def slowed(result, index, factor):
    """The result as if one trial, which started with the sweep, had been this much slower."""
    status = result.trials[index].status
    seconds = factor * status.running_seconds
    span = status.spans[0].model_copy(update={"end": status.start_time + timedelta(seconds=seconds)})
    kept = status.bookkeeping.model_copy(update={"first_report_seconds": factor})
    status = status.model_copy(update={"running_seconds": seconds, "spans": [span], "bookkeeping": kept})
    trials = list(result.trials)
    trials[index] = trials[index].model_copy(update={"status": status})
    return result.model_copy(update={"trials": trials})


@pytest.mark.parametrize(
    ("policy", "resumes"), [*((policy, False) for policy in typical_policies(20)), (AdaptivePolicy(), True)], ids=str
)
def test_on_whole_curves_it_agrees_with_running_that_policy(policy, resumes):
    whole, real = (sweep(60, earlyTermination=each, trial={"resumes": resumes}) for each in (None, policy.to_dict()))
    outcome = outcome_of(whole, policy)
    assert outcome.least_seconds_saved == outcome.most_seconds_saved == running_time(whole) - running_time(real)
    assert outcome.best_score == real.best_trial.status.score
    assert outcome.unknown == []


def test_the_sweeps_own_policy_does_what_it_did():
    result = sweep(60)
    replayed = replay(result, [result.sweep.spec.early_termination])
    assert replayed.actual.stopped > 0
    assert replayed.outcomes == [replayed.actual]


def test_a_late_winner_is_lost():
    outcome = outcome_of(sweep_of_curves([[5, 5, 5, 5], [1, 1, 1, 9]]), BANDIT)
    assert (outcome.winner, outcome.winner_stopped_at, outcome.best_score) == ("lost", 1, 5)


def test_minimising_mirrors_maximising():
    result = sweep_of_curves([[-5] * 4, [-1, -1, -1, -9]], objective={"primaryMetric": "loss", "goal": "minimize"})
    outcome = outcome_of(result, BANDIT)
    assert (outcome.winner, outcome.best_score, outcome.most_seconds_saved) == ("lost", -5, 3)


def test_the_true_saving_of_a_milder_policy_lies_in_the_range():
    mild = MedianPolicy(delay_evaluation=6)
    result, real = sweep(60), sweep(60, earlyTermination=mild.to_dict())
    replayed = replay(result, [mild])
    (outcome,) = replayed.outcomes
    stopped = {trial.metadata.name for trial in result.trials if trial.status.phase == "Stopped"}
    assert set() < set(outcome.unknown) <= stopped
    assert outcome.least_seconds_saved < replayed.full_seconds - running_time(real) < outcome.most_seconds_saved


def test_a_trial_that_timed_out_ends_there_under_any_policy():
    result = sweep_of_curves([[5] * 3, [5] * 99], limits={"maxTotalTrials": 2, "trialTimeout": "5s"})
    outcome = outcome_of(result, BANDIT)
    assert (outcome.stopped, outcome.most_seconds_saved, outcome.unknown) == (0, 0, [])


def test_each_trial_runs_at_its_own_pace():
    result = sweep_of_curves([[9] * 10, [1] * 10])
    assert outcome_of(slowed(result, 1, 4), BANDIT).most_seconds_saved == 36
    # The loser is not judged until the slow leader has made its first report.
    assert outcome_of(slowed(result, 0, 4), BANDIT).most_seconds_saved == 6


def test_a_thinned_curve_is_judged_at_intervals_that_its_record_lacks():
    replayed = replay(sweep_of_curves([[9] * 3000, [1] * 3000]), [AshaPolicy(delay_evaluation=1001)])
    assert replayed.outcomes[0].most_seconds_saved == 1999
    assert "thinned" in replayed.notes[0]


def test_it_needs_a_sweep_that_has_ended_with_a_score():
    with pytest.raises(SweepError, match="has not ended"):
        replay(while_running(sweep(3), 3))
    with pytest.raises(SweepError, match="no trial reported a finite score"):
        replay(sweep_of_curves([[math.nan], []]))
