import os
import subprocess
import sys

import numpy as np
import pytest

import sweepjob
from sweepjob.metrics.report import Report
from tests.support.collecting import collecting


@pytest.fixture
def collector(tmp_path, monkeypatch):
    with collecting(tmp_path) as collector:
        monkeypatch.setenv("SWEEP_METRICS_FILE", collector.environment["SWEEP_METRICS_FILE"])
        yield collector


def test_names_come_as_keywords_or_in_a_mapping(collector):
    sweepjob.log({"val/loss": 2, "top": {"5": 3}}, accuracy=1, metrics=4, skipped=None, step=0)
    assert collector.poll() == [Report({"val/loss": 2, "top/5": 3, "accuracy": 1, "metrics": 4}, 0)]


def test_array_scalars_are_numbers(collector):
    sweepjob.log(a=np.float32(0.5), b=np.array([2]), c=np.array(np.inf), step=np.int64(3))
    assert collector.poll() == [Report({"a": 0.5, "b": 2, "c": np.inf}, 3)]


def test_a_large_call_is_not_lost_to_the_line_limit(collector):
    sweepjob.log({f"recall_of_class_{number}": 1 / 3 for number in range(5000)}, accuracy=1, step=2)
    reports = collector.close(killed=False)
    assert sum(len(report.values) for report in reports) == 5001
    assert {report.step for report in reports} == {2}


@pytest.mark.parametrize("value", [np.zeros(2), [1], "high"])
def test_anything_else_is_refused_by_name_even_outside_a_sweep(value, monkeypatch):
    monkeypatch.delenv("SWEEP_METRICS_FILE", raising=False)
    with pytest.raises(TypeError, match="'accuracy' must be a single number"):
        sweepjob.log(accuracy=value)


def test_outside_a_sweep_it_does_nothing_and_imports_nothing_heavy(tmp_path):
    code = "import sys, sweepjob; sweepjob.log(accuracy=1); assert not {'numpy', 'pydantic', 'http'} & set(sys.modules)"
    environment = {name: value for name, value in os.environ.items() if name != "SWEEP_METRICS_FILE"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert list(tmp_path.iterdir()) == []


def test_only_the_first_process_of_a_distributed_run_reports(collector, monkeypatch):
    for rank in range(3):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        sweepjob.log(accuracy=rank)
    assert collector.poll() == [Report({"accuracy": 0})]
