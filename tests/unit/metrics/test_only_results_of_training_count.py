"""The lines are made up in the shapes that scripts print, and their values are model-labelled."""

import json

import pytest

from sweepjob.metrics.sources.stdout import LogReader
from tests.support.collecting import append, collecting, curve
from tests.support.logs import points, read

EPOCHS = "Epoch 1: acc=0.5\nEpoch 2: acc=0.6\n"


@pytest.mark.parametrize(
    "check",
    [
        "Sanity check: acc=1.0",
        "Sanity check acc=1.0",
        "[sanity_check] epoch 1 acc=1.0",
        "acc=1.0 (sanity check)",
        "Validation before training: acc=1.0",
        "Untrained model: acc=1.0",
        "Initial acc: 1.0",
        "Initial validation | acc=1.0",
        "Baseline: acc=1.0",
        "Zero-shot acc=1.0",
        "Running a sanity check...\nloading data\nacc=1.0",
        "Initial evaluation\nacc=1.0",
        "{'acc': '1.0', 'eval_samples_per_second': '6415', 'epoch': 0}",
    ],
)
def test_a_check_from_before_training_is_no_interval(check):
    assert curve(read(f"{check}\n{EPOCHS}")[0], "acc") == [0.5, 0.6]


@pytest.mark.parametrize(
    ("log", "values"),
    [
        ("Sanity check: acc=1.0\nTraceback", []),
        ("Zero-shot acc=0.4", [0.4]),
        ("[baseline] acc=0.1\n" * 5, [0.1] * 5),
        ("[baseline] epoch 1 acc=0.5", [0.5]),
        ("acc=0.5\nwandb: Run summary:\nwandb:     acc 0.5", [0.5]),
        ("wandb: Run summary:\nwandb:     acc 0.5", [0.5]),
        ("acc=0.5\nBaseline acc=0.9", [0.5]),
        ("acc=0.5 (before training: 0.1)\nacc=0.6", [0.5, 0.6]),
        ("sanity_check=False acc=0.5\nacc=0.6", [0.5, 0.6]),
        ("initial lr=0.1 acc=0.5\nacc=0.6", [0.5, 0.6]),
        ("Sanity check passed\nacc=0.5\nacc=0.6", [0.5, 0.6]),
        ("Running a sanity check\nEpoch 0\nacc=0.5\nEpoch 1\nacc=0.6", [0.5, 0.6]),
        ("Initial model loaded\nacc=0.5\nacc=0.6", [0.5, 0.6]),
    ],
)
def test_the_words_of_a_check_cost_no_result(log, values):
    assert curve(read(log)[0], "acc") == values


def test_a_pattern_skips_a_sanity_check_and_later_ranks():
    log = "Sanity check: acc 1.0\n[default0]:Epoch 1 acc 0.5[default1]:Epoch 1 acc 0.9\n[default1]:acc 0.9"
    assert points(read(log, patterns=[r"acc ([\d.]+)"])[0], "acc") == [(0.5, 1, None)]
    assert curve(read(log, patterns=[r"^\[default1\]:acc ([\d.]+)"])[0], "acc") == [0.9]


@pytest.mark.parametrize(
    "epoch",
    [
        "| epoch {n}: 50 / 90 loss=1.2\n| epoch {n} | loss 1.1\n| epoch {n} | valid on 'valid' subset | loss {v}",
        "INFO | valid | epoch {n} | valid on 'valid' subset | loss {v}\nINFO | train | epoch {n} | loss 1.1",
        "epoch {n} batch 1 loss=1.2\nepoch {n} batch 2 loss=1.1\nValidation: loss={v}",
        "Epoch {n}/2\nloss: 1.2\n[val] loss: {v}",
        "Train Epoch: {n} [0/9] loss: 1.2\nTrain Epoch: {n} [5/9] loss: 1.1\nTest set: loss: {v}",
        "epoch={n} split=train loss=1.2\nepoch={n} split=val loss={v}",
        '{{"mode": "train", "epoch": {n}, "loss": 1.2}}\n{{"mode": "val", "epoch": {n}, "loss": {v}}}',
    ],
)
def test_training_values_under_the_same_name_are_no_intervals(epoch):
    reports, _ = read(f"{epoch.format(n=1, v=4.5)}\n{epoch.format(n=2, v=4.2)}", "loss")
    assert points(reports, "loss") == [(4.5, 1, 1), (4.2, 2, 2)]


def test_training_values_by_step_wait_for_the_first_validation():
    log = "".join(f"Train step {step}: loss=1.{step}\n" for step in range(1, 9)) + "Val step 8: loss=4.5"
    assert points(read(log, "loss")[0], "loss") == [(4.5, None, 8)]


def test_a_closing_test_is_not_mixed_into_the_curve():
    reports, [note] = read(f"{EPOCHS}Test: acc=0.9")
    assert curve(reports, "acc") == [0.5, 0.6]
    assert "several sets of data" in note


@pytest.mark.parametrize(
    ("name", "log", "values"),
    [
        ("val_acc", "Epoch 1: val_acc=0.5\n", [0.5]),
        ("acc", "acc=0.5\n", [0.5]),
        ("acc", "step 9: acc=0.5\n", [0.5]),
        ("acc", "Epoch 1: train_loss=2.0 acc=0.5\n", [0.5]),
        ("acc", EPOCHS, [0.5, 0.6]),
        ("acc", "Epoch 1: acc=0.5\n" * 101, [0.5] * 101),
    ],
)
def test_a_value_waits_no_longer_than_it_is_in_doubt(name, log, values):
    assert curve(LogReader(name).feed(log.encode()), name) == values


@pytest.mark.parametrize(
    "line",
    [
        "[Rank {rank}] acc={acc}",
        "[GPU{rank}] Epoch 1 | acc={acc}",
        "rank={rank} acc={acc}",
        "rank {rank}/3: acc={acc}",
        "acc={acc} local_rank={rank}",
        '{{"rank": {rank}, "acc": {acc}}}',
        "[1,{rank}]<stdout>:\r 50%\racc={acc}",
    ],
)
def test_only_rank_0_counts_in_a_log(line):
    ranks = [(2, 0.9), (0, 0.5), (1, 0.9), (1, 0.9), (0, 0.6), (2, 0.9)]
    assert curve(read("\n".join(line.format(rank=rank, acc=acc) for rank, acc in ranks))[0], "acc") == [0.5, 0.6]


@pytest.mark.parametrize("count", [1, 3])
def test_the_rank_of_an_adapter_is_no_process(count):
    reports, notes = read("rank=8 acc=0.5\n" * count)
    assert (curve(reports, "acc"), notes) == ([0.5] * count, ())


@pytest.mark.parametrize(
    ("key", "ranks", "values"),
    [("rank", [1, 0, 0, 1], [1, 2]), ("local_rank", [0, 1], [0]), ("rank", [8, 8, 8], [0, 1, 2]), ("rank", [8], [0])],
)
def test_only_rank_0_counts_in_pushed_reports(tmp_path, key, ranks, values):
    with collecting(tmp_path) as collector:
        for value, rank in enumerate(ranks):
            append(collector, json.dumps({"accuracy": value, key: rank}) + "\n")
        assert curve(collector.close(killed=False)) == values
