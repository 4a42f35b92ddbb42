import math

import numpy as np
import pytest

from sweepjob.search.history import Observation
from sweepjob.search.model.evidence import Evidence


def trial(state, *scores, intervals=None):
    return Observation({}, state, scores[-1] if scores else None, intervals or len(scores), scores)


def samples(*trials, limit=100):
    evidence = Evidence(trials)
    return evidence.samples(evidence.scored, limit)


def points(*trials):
    """Each as its trial's position, and the share of a run that it had done."""
    found = samples(*trials)
    return list(zip(found.rows.tolist(), (10**found.depths).round(6).tolist(), strict=True))


def test_trials_that_all_ran_their_course_give_only_their_ends_however_long_they_were():
    assert points(trial("complete", 1, 2), trial("failed", 9), trial("complete", *range(10))) == [
        (2, 1),
        (0, 1),
        (1, 1),
    ]


@pytest.mark.parametrize("state", ["stopped", "paused", "running"])
def test_a_long_trial_is_also_seen_at_the_length_of_the_short_ones(state):
    history = trial(state, 0, 3), trial("complete", *range(10)), trial(state, 1, 1)
    assert points(*history) == [(1, 1), (0, 0.2), (2, 0.2), (1, 0.2)]
    end, ahead, level, early = samples(*history).targets
    assert end > ahead > level == early


def test_an_early_point_is_the_last_one_kept_if_the_short_trials_went_beyond_it():
    head = range(200)
    assert points(trial("stopped", *head, intervals=500), trial("complete", *head, intervals=2000))[-1] == (1, 0.1)


def test_a_trial_counts_once_it_has_reported_and_as_the_worst_if_it_has_no_value():
    diverged = Observation({}, "stopped", None, 1, [-math.inf])
    assert points(trial("running"), diverged, trial("complete", -1e308)) == [(2, 1), (1, 1)]


def test_a_large_history_is_thinned_but_keeps_its_best_and_its_worst():
    history = [trial("stopped", score) for score in range(500)]
    history += [trial("complete", -math.inf, 0, score) for score in range(500, 1000)]
    found = samples(*history, limit=20)
    assert (len(found.rows), found.rows[:10].tolist(), found.rows[19]) == (30, list(range(999, 989, -1)), 0)
    assert np.isfinite(found.targets).all()
