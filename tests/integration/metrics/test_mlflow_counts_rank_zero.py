import sys

import pytest

from tests.support import local_sweeps
from tests.support.collecting import call, collecting, curve
from tests.support.mlflow_scripts import run_script

RANKS = """
import multiprocessing, os
import mlflow

def train(rank, turn):
    os.environ.update({name: value.format(rank) for name, value in VARIABLES.items()})
    for epoch in range(3):
        turn.wait()
        if rank in LOGGING_RANKS:
            mlflow.log_metric("accuracy", 10 * rank + epoch, step=epoch, synchronous=epoch != 1)
    mlflow.end_run()

if __name__ == "__main__":
    context = multiprocessing.get_context(START)
    turn = context.Barrier(2, timeout=120)
    ranks = [context.Process(target=train, args=(rank, turn)) for rank in range(2)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    raise SystemExit(any(rank.exitcode for rank in ranks))
"""


def ranks(variables, start="fork", logging=(0, 1)):
    return f"VARIABLES, START, LOGGING_RANKS = {variables!r}, {start!r}, {logging!r}{RANKS}"


@pytest.fixture
def collector(tmp_path):
    with collecting(tmp_path, "mlflow") as collector:
        yield collector


def test_a_sweep_scores_rank_0(tmp_path):
    (tmp_path / "train.py").write_text(ranks({"LOCAL_RANK": "{}"}, "spawn"))
    trainer = {"command": [sys.executable, "train.py"], "env": [{"name": "MLFLOW_DISABLE_TELEMETRY", "value": "true"}]}
    sweep = local_sweeps.manifest(values=[1], container=trainer, metrics={"source": "mlflow"})
    [trial] = local_sweeps.run(sweep, tmp_path).trials
    assert (trial.status.curve.values, trial.status.score) == ([0, 1, 2], 2)


@pytest.mark.parametrize(
    "variables",
    [{"RANK": "{}", "LOCAL_RANK": "0", "WORLD_SIZE": "2"}, {"SLURM_PROCID": "{}"}, {"OMPI_COMM_WORLD_RANK": "{}"}],
)
def test_each_launchers_rank_is_known(collector, tmp_path, variables):
    run_script(collector, tmp_path, ranks(variables))
    assert (curve(collector.close(killed=False)), collector.notes) == ([0, 1, 2], ())


def test_a_metric_that_only_later_ranks_log_is_explained(collector, tmp_path):
    run_script(collector, tmp_path, ranks({"LOCAL_RANK": "{}"}, logging=[1]))
    assert collector.close(killed=False) == []
    assert "Log it from rank 0" in collector.notes[0]


def test_processes_without_ranks_all_count_and_the_trial_says_so(collector, tmp_path):
    run_script(collector, tmp_path, ranks({}))
    assert sorted(curve(collector.close(killed=False))) == [0, 1, 2, 10, 11, 12]
    assert "LOCAL_RANK" in collector.notes[0]


@pytest.mark.parametrize(("runs", "notes"), [("aabbcc", 0), ("abab", 1)])
def test_runs_that_take_turns_without_the_plugin_are_pointed_out(collector, runs, notes):
    for value, run in enumerate(runs):
        metric = {"run_id": run, "key": "accuracy", "value": value}
        call(f"{collector.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/runs/log-metric", metric)
    assert len(collector.close(killed=False)) == len(runs)
    assert ["$PYTHONPATH" in note for note in collector.notes] == [True] * notes


def test_a_later_ranks_value_does_not_count_when_rank_0_logs_a_model(collector, tmp_path):
    script = """
import os, mlflow

class Model(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input): ...

run_id = mlflow.start_run().info.run_id
mlflow.log_metric("accuracy", 1)
if not (child := os.fork()):
    os.environ["LOCAL_RANK"] = "1"
    mlflow.log_metric("accuracy", 2, run_id=run_id)
    os._exit(0)
os.waitpid(child, 0)
mlflow.pyfunc.log_model(name="net", python_model=Model(), pip_requirements=[])
"""
    run_script(collector, tmp_path, script)
    assert (tmp_path / "scratch-0/mlflow.jsonl").read_text().count("accuracy") == 4
    assert curve(collector.close(killed=False)) == [1]
