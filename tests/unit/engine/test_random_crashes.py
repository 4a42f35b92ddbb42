import pytest

from tests.support.crashes import assert_nothing_is_lost_or_doubled


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_trial_or_report_is_lost_or_doubled_and_no_limit_is_exceeded(first):
    for seed in range(first, first + 50):
        assert_nothing_is_lost_or_doubled(seed)
