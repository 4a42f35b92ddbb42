import random

import pytest

from sweepjob.api.log import LogKey
from sweepjob.api.ranking import Standing
from sweepjob.api.trial import TrialPhase
from sweepjob.kube.logs import ledger
from tests.support.engine import sweep_job

OBJECTIVE = sweep_job().spec.objective


def key(index, attempt=1):
    return LogKey(f"sweep-abcdef-{index}", attempt)


def ledger_of(trials):
    return ledger.Ledger(OBJECTIVE, lambda index: Standing(*trials[index], index))


@pytest.mark.parametrize(("failures", "order_seconds"), [(20, 0), (500, 0), (20, 3600)])
def test_leaders_and_failures_are_the_last_to_lose_theirs(failures, order_seconds, monkeypatch):
    monkeypatch.setattr(ledger, "_ORDER_SECONDS", order_seconds)
    trials = [(TrialPhase.SUCCEEDED, score) for score in range(1000)] + [(TrialPhase.FAILED, None)] * failures
    random.Random(0).shuffle(trials)
    logs, written = ledger_of(trials), 0
    for index in range(len(trials)):
        written += key(index) not in logs.admit(key(index), 10, limit=1000)
        assert logs.total <= 1000

    kept = [trial for index, trial in enumerate(trials) if key(index) in logs]
    failed = [index for index, (phase, _) in enumerate(trials) if phase is TrialPhase.FAILED]
    assert len(kept) == 100
    assert {(TrialPhase.SUCCEEDED, score) for score in range(990, 1000)} <= set(kept)
    assert all(key(index) in logs for index in failed[:90])
    assert written < 400


def test_none_goes_for_a_log_that_would_not_fit_even_then():
    logs = ledger_of([(TrialPhase.SUCCEEDED, score) for score in (3, 1, 2)])
    logs.enter(key(0), 80)
    logs.enter(key(1), 10)

    assert logs.admit(key(2), 50, limit=100) == [key(2)]
    assert logs.total == 90


def test_a_trials_earlier_attempt_goes_before_its_later():
    logs = ledger_of([(TrialPhase.FAILED, None)])
    logs.enter(key(0, attempt=1), 60)

    assert logs.admit(key(0, attempt=2), 60, limit=100) == [key(0, attempt=1)]
