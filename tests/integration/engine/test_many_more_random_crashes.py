"""The schedules that the unit tier has no time for."""

import pytest

from tests.support.crashes import assert_nothing_is_lost_or_doubled


@pytest.mark.parametrize("first", range(200, 2000, 300))
def test_no_trial_or_report_is_lost_or_doubled_and_no_limit_is_exceeded(first):
    for seed in range(first, first + 300):
        assert_nothing_is_lost_or_doubled(seed)
