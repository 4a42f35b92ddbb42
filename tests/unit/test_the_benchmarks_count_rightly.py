"""The arithmetic of the benchmarks that run real trainers."""

from collections import Counter

import pytest

from benchmarks.gpus.contestants import GPU, Workload
from benchmarks.gpus.runs import Run
from benchmarks.sharing import progress
from benchmarks.trainers import journal
from benchmarks.trainers.journal import Entry


def epoch(time, trial, number, size, seconds):
    return Entry("epoch", time, "host", trial, {"number": number, "size": size, "seconds": seconds})


def pod(name, phase, *, bound=True, gpus=1):
    spec = {"containers": [{"resources": {"limits": {GPU: gpus}} if gpus else {}}]}
    return {"metadata": {"name": name}, "spec": spec | ({"nodeName": "n"} if bound else {}), "status": {"phase": phase}}


def run_of(entries=(), pods=()):
    return Run(Workload("sleep", 4, seed=1, slots=2), 0, 100, list(entries), list(pods), [], Counter(), {}, None)


def test_a_line_that_is_still_being_written_is_left_out_of_the_journal(tmp_path, monkeypatch):
    path = tmp_path / "journal"
    monkeypatch.setenv(journal.VARIABLE, str(path))
    journal.note("began")
    journal.note("epoch", error=0.5)
    path.write_text(path.read_text() + '["epoch", 17')
    assert [entry.facts for entry in journal.read(path, "epoch")] == [{"error": 0.5}]


def test_an_epoch_is_worth_its_time_alone_and_counts_once():
    worth = progress.worth_by_size([epoch(1, "a", 0, size=1, seconds=1), epoch(4, "b", 0, size=2, seconds=3)])
    repeated = epoch(9, "a", 0, size=1, seconds=2)
    shared = [epoch(2, "a", 0, size=1, seconds=2), epoch(6, "b", 0, size=2, seconds=6), repeated]
    assert progress.rate(shared, worth, 0, 10) == pytest.approx(0.4)
    assert progress.rate(shared, worth, 5, 10) == pytest.approx(0.6)


def test_a_gpu_counts_from_its_pods_binding_to_its_end():
    pods = [
        (0, "ADDED", pod("trial", "Pending", bound=False)),
        (1, "ADDED", pod("suggestions", "Running", gpus=0)),
        (2, "MODIFIED", pod("trial", "Pending")),
        (3, "ADDED", pod("stopped", "Running")),
        (7, "MODIFIED", pod("trial", "Succeeded")),
        (9, "DELETED", pod("stopped", "Running")),
        (20, "DELETED", pod("trial", "Succeeded")),
    ]
    assert run_of(pods=pods).gpu_seconds == 5 + 6


def test_each_trainer_that_ends_hands_over_to_the_next_that_begins():
    moments = [("began", 0), ("began", 1), ("ended", 4), ("began", 5), ("ended", 6), ("began", 9)]
    assert run_of(Entry(event, time, "host", "trial", {}) for event, time in moments).idle_seconds == 2
