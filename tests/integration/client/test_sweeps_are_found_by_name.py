from pathlib import Path

import pytest

import sweepjob
from sweepjob import SweepError
from sweepjob.client import find_sweep, list_sweeps
from tests.support.kube import write_kubeconfig
from tests.support.local_sweeps import manifest, run
from tests.support.ports import free_ports


def run_in(folder, score):
    Path(folder).mkdir(exist_ok=True)
    run(manifest(values=[score]), folder)


@pytest.fixture
def dead_cluster(tmp_path, monkeypatch):
    [port] = free_ports(1)
    path = write_kubeconfig(tmp_path / "kubeconfig", {"server": f"https://127.0.0.1:{port}"}, {"token": "unused"})
    monkeypatch.setenv("KUBECONFIG", str(path))
    return path


def test_the_nearest_sweep_of_a_name_is_meant(monkeypatch, tmp_path):
    run_in(tmp_path / "elsewhere", 1)
    assert sweepjob.get("sweep").result().best_score == 1
    run_in("a", 2)
    assert sweepjob.get("sweep").result().best_score == 2
    run_in("b", 3)
    with pytest.raises(SweepError, match="choose with --folder"):
        sweepjob.get("sweep")
    assert sweepjob.get("sweep", folder="a").result().best_score == 2
    monkeypatch.chdir("b/.sweepjob")
    assert sweepjob.get("sweep").result().best_score == 3
    assert len(list_sweeps()) == 3


def test_a_cluster_that_does_not_answer_is_one_line_with_the_fix(dead_cluster):
    with pytest.raises(SweepError, match=r"^cannot reach the cluster at https://127.0.0.1:\d+ .*refused.*--context$"):
        sweepjob.get("sweep")


def test_a_local_sweep_is_read_but_not_changed_while_the_cluster_cannot_be_asked(dead_cluster, caplog):
    run_in(".", 1)

    assert find_sweep("sweep").result().best_score == 1
    assert "could not be asked" in caplog.text
    with pytest.raises(SweepError, match="add --local"):
        find_sweep("sweep", certain=True)


def test_the_first_kubeconfig_names_the_current_context(dead_cluster, tmp_path, monkeypatch):
    (tmp_path / "first").write_text("current-context: gone\n")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'first'}:{dead_cluster}")

    with pytest.raises(SweepError, match="no context 'gone': give --context one of test"):
        sweepjob.get("sweep")


@pytest.mark.parametrize("content", ["", "[unclosed", "- a list", "contexts: 3"])
def test_a_broken_kubeconfig_is_one_line(content):
    Path("kubeconfig").write_text(content)

    with pytest.raises(SweepError, match=r"^the kubeconfig [^\n]*$"):
        sweepjob.get("sweep", kubeconfig="kubeconfig")
