import json
import sqlite3
from contextlib import closing

import pytest

import sweepjob
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import leaderboard
from sweepjob.local import locks
from sweepjob.local.store import Store
from sweepjob.terminal.progress import conclusion
from tests.support.local_sweeps import cli
from tests.support.recorded import store, sweep, sweep_of_curves


@pytest.fixture(scope="module")
def result():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(leaderboard, "_MANY_TRIALS", 60)
        return sweep(150)


@pytest.fixture
def stored(result, own_folder):
    return store(result, own_folder)


@pytest.fixture
def records_read(monkeypatch):
    records, parse = [], Store._trial
    monkeypatch.setattr(Store, "_trial", lambda store, record: records.append(record) or parse(store, record))
    return records


def indices(trials):
    return [trial.spec.index for trial in trials]


def listed(*options):
    items = json.loads(cli("trials", "resnet", "-o", "json", *options).stdout)["items"]
    return [item["spec"]["index"] for item in items]


def execute(stored, statement, *values):
    with closing(sqlite3.connect(stored.path / "sweep.db")) as database, database:
        database.execute(statement, values)


def test_only_a_large_sweeps_status_names_its_leaders(result):
    assert result.sweep.status.leaders == indices(result.ranked()[:50])
    assert sweep(150).sweep.status.leaders is None


@pytest.mark.parametrize("limit", [20, 120])
def test_a_limit_reads_no_more_records_than_it_shows(result, stored, records_read, limit):
    assert listed("--limit", limit) == indices(result.ranked()[:limit])
    assert len(records_read) == limit


def test_a_sweep_that_was_stored_without_leaders_or_an_index_gives_the_same(result, stored):
    execute(stored, "UPDATE sweep SET status = json_remove(status, '$.leaders')")
    execute(stored, "DROP INDEX standings")

    assert listed("--limit", 20) == indices(result.ranked()[:20])


def test_a_leader_whose_record_is_gone_makes_room_for_the_next(result, stored):
    ranked = indices(result.ranked())
    execute(stored, "DELETE FROM trials WHERE number = ?", ranked.pop(3))

    assert listed("--limit", 20) == ranked[:20]


def test_a_phase_and_the_other_orders_look_at_all_trials(result, stored):
    stopped = [trial for trial in result.ranked() if trial.status.phase == "Stopped"]
    slowest = sorted(result.trials, key=lambda trial: -trial.status.running_seconds)

    assert listed("--limit", 5, "--phase", "stopped") == indices(stopped[:5])
    assert listed("--limit", 5, "--sort", "time") == indices(slowest[:5])
    assert listed("--sort", "time") == indices(slowest)


def test_a_last_value_counts_for_less_if_its_trial_was_stopped():
    objective = {"primaryMetric": "accuracy", "goal": "maximize", "scoreBy": "last"}
    policy = {"type": "bandit", "slackAmount": 1}
    result = sweep_of_curves([[9, 9, 2], [5, 5, 5], [9, 9, 1]], objective=objective, earlyTermination=policy)

    assert [(trial.status.phase, trial.status.score) for trial in result.ranked()] == [
        ("Succeeded", 2),
        ("Succeeded", 1),
        ("Stopped", 5),
    ]


def test_in_a_pipe_watch_tells_of_every_trial_and_concludes_from_all(result, stored):
    lines = cli("watch", "resnet").stdout.splitlines()

    in_order = sorted(result.trials, key=lambda trial: trial.status.bookkeeping.finish_order)
    assert [int(line.split()[2]) for line in lines if line.startswith("[")] == indices(in_order)
    (saving,) = (line for line in conclusion(result.sweep, result.trials) if "saved" in line)
    assert saving in lines


def test_an_early_trial_stays_in_the_live_table_when_it_finishes(result, stored):
    early, status = result.trials[2], result.sweep.status
    running = early.model_copy(update={"status": early.status.model_copy(update={"phase": TrialPhase.RUNNING})})
    with locks.exclusive(stored):
        stored.save(status.model_copy(update={"trials": status.trials.model_copy(update={"running": 1})}), [running], 0)
        frames = sweepjob.get("resnet").watch_latest(5)
        assert indices(next(frames).trials) == sorted({2, result.best_trial.spec.index, *range(145, 150)})
        stored.save(status, [early], 0)

        assert [trial.status.phase for trial in next(frames).trials if trial.spec.index == 2] == [early.status.phase]
