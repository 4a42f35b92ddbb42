"""The logs were recorded from Lightning 2.6, Transformers 5.27 and Ultralytics 8.4, with no terminal.

The Lightning module has four batches an epoch. Its `val_acc` is 0.50012 plus a hundredth for each batch so far, and
0.999 in the sanity check.
"""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader
from tests.support.collecting import curve
from tests.support.logs import points, read

LOGS = {path.stem: path.read_bytes() for path in sorted((Path(__file__).parent / "recorded_logs").glob("*.log"))}
THREE_EPOCHS = [(0.54, 0, 4), (0.58, 1, 8), (0.62, 2, 12)]


@pytest.mark.parametrize(
    ("log", "name", "expected"),
    [
        ("lightning-tqdm", "val_acc", THREE_EPOCHS),
        ("lightning-tqdm", "train_loss_epoch", [(0.521, 0, 4), (0.159, 1, 8), (0.0963, 2, 12)]),
        ("lightning-tqdm-leave", "val_acc", THREE_EPOCHS),
        ("lightning-tqdm-max-steps", "val_acc", THREE_EPOCHS[:2]),
        ("lightning-tqdm-every-other-epoch", "val_acc", [(0.58, 1, 8), (0.66, 3, 16)]),
        (
            "lightning-tqdm-twice-an-epoch",
            "val_acc",
            [(0.52, 0, 2), (0.54, 0, 4), (0.56, 1, 6), (0.58, 1, 8), (0.6, 2, 10), (0.62, 2, 12)],
        ),
        ("lightning-tqdm-printing", "val_acc", [(0.54012, 0, 4), (0.58012, 1, 8), (0.62012, 2, 12)]),
        ("lightning-rich-printing", "val_acc", [(0.54012, 0, 0), (0.58012, 1, 1), (0.62012, 2, 2)]),
        ("lightning-rich-leave", "val_acc", THREE_EPOCHS),
        ("lightning-rich-terminal", "val_acc", THREE_EPOCHS),
        ("hugging-face", "eval_accuracy", [(0.4822, 1, 1), (0.6022, 2, 2), (0.6022, 2, 2)]),
        ("ultralytics-classify", "top1_acc", [(0.528, 1, 1), (0.924, 2, 2), (0.993, 3, 3)]),
        ("ultralytics-classify", "metrics/accuracy_top1", [(0.528, 1, 1), (0.924, 2, 2), (0.993, 3, 3)]),
        ("ultralytics-classify", "train/loss", [(1.251, 1, 1), (0.8625, 2, 2), (0.5023, 3, 3)]),
    ],
)
def test_each_evaluation_is_one_interval(log, name, expected):
    reports, notes = read(LOGS[log], name)
    assert (points(reports, name), notes) == (expected, ())


def test_the_other_metrics_are_those_of_the_same_validation():
    values = {"train_loss_step": 0.25, "val_acc": 0.54, "val_loss": 0.2, "train_loss_epoch": 0.521, "epoch": 0}
    assert Report(values, 4) in read(LOGS["lightning-tqdm"], "val_acc")[0]


def test_an_epoch_is_reported_as_the_next_begins():
    log = LOGS["lightning-tqdm"]
    assert curve(LogReader("val_acc").feed(log[: log.index(b"Epoch 1:  25%")]), "val_acc") == [0.54]


def test_a_validation_that_is_cut_short_repeats_no_value():
    log = LOGS["lightning-tqdm"]
    end = log.index(b"Validation DataLoader 0:  50%", log.index(b"Epoch 1: 100%"))
    assert curve(read(log[:end], "val_acc")[0], "val_acc") == [0.54]


def test_a_validation_counts_though_its_value_is_the_same():
    log = LOGS["lightning-tqdm"].replace(b"0.580", b"0.540").replace(b"0.620", b"0.540")
    assert curve(read(log, "val_acc")[0], "val_acc") == [0.54] * 3


def test_a_bar_counts_where_torchrun_gives_each_frame_a_line():
    log = b"\n".join(b"[default0]:" + frame for frame in LOGS["lightning-tqdm"].splitlines())
    assert points(read(log, "val_acc")[0], "val_acc") == THREE_EPOCHS


@pytest.mark.parametrize("log", ["lightning-tqdm", "lightning-rich", "lightning-rich-printing", "ultralytics-classify"])
def test_each_fold_starts_again(log):
    name = "top1_acc" if log.startswith("ultralytics") else "val_acc"
    assert points(read(LOGS[log] * 2, name)[0], name) == points(read(LOGS[log], name)[0], name) * 2


def test_richs_only_frame_is_the_score_and_a_note_says_so():
    reports, [note] = read(LOGS["lightning-rich"], "val_acc")
    assert points(reports, "val_acc") == THREE_EPOCHS[-1:]
    assert "TQDMProgressBar" in note


@pytest.mark.parametrize(("other", "values"), [(b"val_loss:", [0.62]), ("validation_set_a…".encode(), [])])
def test_a_name_that_rich_cuts_short_counts_if_no_other_starts_alike(other, values):
    log = LOGS["lightning-rich"].replace(b"val_acc:", "validation_set_a…".encode()).replace(b"val_loss:", other)
    assert curve(read(log, "validation_set_accuracy")[0], "validation_set_accuracy") == values


def test_a_sanity_check_with_no_bar_and_no_epoch_gets_a_note():
    reports, [note] = read("TPU available: False, using: 0 TPU cores\nacc=0.9\nacc=0.5")
    assert curve(reports, "acc") == [0.9, 0.5]
    assert "num_sanity_val_steps=0" in note


SEGMENTATION = """\
      Epoch    GPU_mem   box_loss   seg_loss  Instances       Size
\r\x1b[K        7/9      2.13G      1.504      2.599          4         64: 100% ━━━━━━━━━━━━ 8/8 4.7it/s 2.1s
"""
SEGMENTS_VALIDATED = """\
                 Class     Images  Instances      Box(P          R      mAP50  mAP50-95)     Mask(P          R\
      mAP50  mAP50-95): 100% ━━━━━━━━━━━━ 1/1 7.5it/s 0.1s
                   all          8          8        0.1        0.2        0.3        0.4        0.5        0.6\
        0.7        0.8
                   red          4          4          1          1          1          1          1          1\
          1          1
"""


@pytest.mark.parametrize(
    ("name", "value", "notes"),
    [("mAP50-95", 0.4, 1), ("metrics/mAP50-95(B)", 0.4, 0), ("metrics/recall(M)", 0.6, 0), ("seg_loss", 2.599, 0)],
)
def test_ultralytics_columns_go_by_their_own_names(name, value, notes):
    reports, told = read(SEGMENTATION + SEGMENTS_VALIDATED * 2, name)
    assert (points(reports, name), len(told)) == ([(value, 7, 7)], notes)


def test_a_validation_outside_training_counts_only_where_there_is_no_training():
    assert points(read(SEGMENTS_VALIDATED, "mAP50(M)")[0], "mAP50(M)") == [(0.7, None, None)]
    log = SEGMENTS_VALIDATED + SEGMENTATION + SEGMENTS_VALIDATED
    assert points(read(log, "mAP50(M)")[0], "mAP50(M)") == [(0.7, 7, 7)]


@settings(max_examples=50)
@given(st.sampled_from(list(LOGS)), st.integers(1, 500), st.integers(0, 15_000))
def test_it_does_not_matter_where_chunks_are_cut(name, size, length):
    log, reader = LOGS[name][:length], LogReader("val_acc")
    reports = [report for start in range(0, len(log), size) for report in reader.feed(log[start : start + size])]
    assert (reports + reader.finish(), reader.notes) == read(log, "val_acc")
