"""The lines are made up in the shapes that libraries print, and their values are model-labelled."""

import io
import math
import re
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tqdm import tqdm

from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader
from tests.support.collecting import curve
from tests.support.logs import read

SHARED_LINES = Path(__file__).parents[4] / "shared" / "LOG-LINES.md"


CASES = [
    ("acc=0.9", "acc", [0.9]),
    ("\ufeffacc: .9\r\nacc : 1.\r\nacc=-1e-3, next", "acc", [0.9, 1, -0.001]),
    ("Reached acc: 0.9.", "acc", [0.9]),
    ("epoch=1,acc=1,loss=2", "acc", [1]),
    ("acc=0.9, 1200 samples, 3 workers", "acc", [0.9]),
    ("(epoch 1) [acc=0.9] | acc_top5=0.99", "acc", [0.9]),
    ("\x1b[32mtop\x1b[1m5\x1b[0m=\x1b[36m0.9\x1b[0m", "top5", [0.9]),
    ("acc=inf", "acc", [math.inf]),
    ("latency: 12.5ms", "latency", [12.5]),
    ("mAP@[.5:.95] = 0.41", "mAP@[.5:.95]", [0.41]),
    ("准确率: 0.9", "准确率", [0.9]),
    ('{"pr\\u00e9cision": 0.9}', "précision", [0.9]),
    ('{"val": {"acc": 0.9}, "train": {"acc": 1}}', "val/acc", [0.9]),
    ('{"level": "info", "message": "acc=0.9"}', "acc", [0.9]),
    ('INFO {"metrics": {"acc": 0.9}}', "acc", [0.9]),
    ("{'acc': '0.9', 'epoch': '1'}", "acc", [0.9]),
    ("{'acc': np.float32(0.9)}\n{'acc': Array(0.8, dtype=float32)}\nacc: tensor([0.7])", "acc", [0.9, 0.8, 0.7]),
    ("acc: tensor(1., grad_fn=<Mean>)\nacc: tf.Tensor(0.9, shape=(), dtype=float32)", "acc", [1, 0.9]),
    ("{'acc': <tf.Tensor: shape=(), dtype=float32, numpy=0.9>}", "acc", [0.9]),
    ("[3]\tvalid_0-auc:0.91\ttrain-auc:0.99", "valid_0-auc", [0.91]),
    ("[3]\tcv_agg's valid auc: 0.91 + 0.01", "valid auc", [0.91]),
    ("3:\tlearn: 0.31\ttest: 0.42\tbest: 0.40 (2)\ttotal: 9ms", "test", [0.42]),
    ("Attempted to log scalar metric Best F1:\n0.9\nAttempted to log scalar metric other:\n2", "Best F1", [0.9]),
    ("[rank1]:acc=0.2\n[rank0]:acc=0.1[rank3]:acc=0.4\n[1,2]<stdout>:acc=0.3", "acc", [0.1]),
    ("Validation acc: 0.8\nValidation acc: 0.9\nTest acc: 0.95", "acc", [0.8, 0.9]),
    ("train acc: 1.0\nval acc: 0.8\nBest val acc: 0.8", "acc", [0.8]),
    ("train acc: 1.0 val acc: 0.8", "val acc", [0.8]),
    ("Train: acc=1.0\nVal: acc=0.7\nTrain: acc=1.0\nVal: acc=0.8\nTest: acc=0.9", "acc", [0.7, 0.8]),
    ("[train] acc=1.0\n[test] acc=0.7", "acc", [0.7]),
    ("train Loss: 0.1 Acc: 1.0\nval Loss: 0.5 Acc: 0.7\ntrain Loss: 0.1 Acc: 1.0", "Acc", [0.7]),
    ("Train: acc=1.0\nval acc=0.7", "acc", [0.7]),
    ("Train - acc: 1.0 | Val - acc: 0.7", "acc", [0.7]),
    ("{'train': {'acc': 1.0}, 'val': {'acc': 0.7}}", "acc", [0.7]),
    ("Train Epoch: 1 acc=0.7\nTrain Epoch: 2 acc=0.8\nTrain Epoch: 3 acc=0.9", "acc", [0.7, 0.8, 0.9]),
    ("Finished training val_acc=0.7\nval_acc=0.8\nbest val_acc=0.8", "val_acc", [0.7, 0.8]),
    ("Config(betas=(0.9, 0.99), acc=0.99) acc=0.7\nResult(acc=0.8)", "acc", [0.7, 0.8]),
    ("| epoch 1 | acc 0.7 | lr 0.1\n| epoch 2 | acc 1 | lr 0.1", "acc", [0.7, 1]),
    ("| end of epoch   1 | time: 5.1s | valid loss  5.54 | valid ppl   254.6", "valid loss", [5.54]),
    ("step 250: train loss 1.96, val loss 2.07", "val loss", [2.07]),
    ("epoch 3 val_acc 0.9 val_loss 0.2", "val_loss", [0.2]),
    ("Test: [0/9]\tAcc@1  99.00 ( 99.00)\n * Acc@1 76.130 Acc@5 92.862", "Acc@1", [76.13]),
    ("Evaluating...acc=0.9", "acc", [0.9]),
    ("  acc = 0.9 - top 5 = 0.99\n  acc = 0.8 +/- 0.1", "acc", [0.9, 0.8]),
    ("acc: 0.1\racc: 0.2\racc: 0.3", "acc", [0.3]),
    ("\r 50%|█  | 1/2 [00:01<00:01,  1.00it/s, acc=0.1]acc=0.9", "acc", [0.9]),
    ("\r12it [00:01,  9.00it/s, acc=0.9]", "acc", [0.9]),
    ("\r 3/9 [==>....] - ETA: 1s - acc: 1.0\b\b\r9/9 [=======] - 1s 3ms/step - acc: 0.9", "acc", [0.9]),
    ("9/9 - 1s - 3ms/step - acc: 0.8\n9/9 - 1s - 3ms/step - acc: 0.9", "acc", [0.8, 0.9]),
    ("\r9/9 ━━ 0s 3ms/step - acc: 0.7\nsaving\n\b\b\r9/9 ━━ 1s 3ms/step - acc: 0.9\nEpoch 2/2", "acc", [0.9]),
]
NOT_VALUES = [
    "val_acc=0.9 train/acc=0.9 train-acc=0.9 model.acc=0.9 acc5=0.9",
    "python train.py --acc=0.9",
    "saved acc=0.90.keras",
    "saved epoch=3,acc=0.9,step=2.ckpt",
    "saved to acc=0.9/model",
    "saved acc=0.9_final",
    "acc: 9871/10000",
    "acc: 0,93",
    "acc: 1,200",
    "acc: 12:30:01",
    "acc: 2026-01-02",
    "acc: [0.1, 0.2]",
    "acc: tensor([0.1, 0.2])",
    "acc: [0.1 0.2]",
    "acc: information",
    "acc: \u0131nf",
    "acc improved from 0.4 to 0.5",
    "target acc: 0.95",
    "Saved the model with acc 0.9",
    "epoch 3, best acc 0.9",
    "acc 3",
    "| acc 9871/10000 |",
    "Namespace(acc=0.99)",
    "Namespace(prompt='1) answer', acc=0.99)",
    "INFO args: Namespace(betas=(0.9, 0.99), acc=0.99, lr=0.1)",
    "TrainingArguments(lr=0.1, acc=0.99,",
    '  File "train.py", line 3, in test\n    acc = 100. * correct / total',
    "train.py:3: RuntimeWarning: invalid value encountered\n  acc = 1 - errors / total",
    "\r 50%|█  | 1/2 [00:01<00:01,  1.00it/s, acc=0.1]",
    "\r100%|███| 2/2 [00:01<00:00,  1.00it/s, acc=0.1]\x1b[A",
    "\r100%|███| 2/2 [00:01<00:00,  1.00it/s, acc=0.1]\r      \r",
    "\r 3/9 ━━ 1s 3ms/step - acc: 1.0",
]


@pytest.mark.parametrize(("log", "name", "values"), CASES)
def test_a_value_is_read(log, name, values):
    assert curve(read(log, name)[0], name) == values


@pytest.mark.parametrize("log", NOT_VALUES)
def test_what_only_looks_like_a_value_is_not_read(log):
    assert curve(read(log)[0], "acc") == []


@pytest.mark.parametrize(
    ("log", "values", "advice"),
    [
        ("[5]\ttraining's acc: 0.99\tvalid_1's acc: 0.9", [], '"training\'s acc" and "valid_1\'s acc"'),
        ('{"train": {"acc": 1}, "val": {"acc": 0.9}}', [], "'train/acc' and 'val/acc'"),
        ("acc: 0.7 | best acc: 0.8", [0.7], "the first 'acc' was taken"),
        ("train acc: 0.9", [], "primaryMetric: 'train acc'"),
        ("Train: acc=1.0\nVal: acc=0.7", [0.7], "From the first validation value on"),
        ("acc: 93.1%", [93.1], "would be met at once"),
        ("acc=0.9 " + "x" * 200_000, [], "over 64 KiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_line_gets_a_note(log, values, advice):
    reports, [note] = read(log)
    assert curve(reports, "acc") == values
    assert advice in note


def test_other_metrics_and_the_step_are_kept():
    reports, _ = read("workers=4\nlr=0.1\nstep=7 acc: 0.9 train loss: 0.5\nepoch 2 step=9 acc=1")
    assert reports == [
        Report({"lr": 0.1}),
        Report({"acc": 0.9, "train loss": 0.5}, 7),
        Report({"acc": 1, "epoch": 2}, 9),
    ]


def test_printed_settings_do_not_crowd_out_the_metrics():
    settings = "".join(f"setting_{number}=0.5\n" for number in range(100))
    names = [name for report in read(f"{settings}recall=0.7\nacc=0.9\ntest_f1=0.8")[0] for name in report.values]
    assert names[-3:] == ["recall", "acc", "test_f1"]
    assert len(names) < 16


def test_any_name_can_be_stored():
    assert read('{"acc": 1, "\\ud800": 2}')[0] == [Report({"acc": 1, "?": 2})]


def test_a_finished_keras_epoch_is_reported_at_once():
    assert curve(LogReader("acc").feed("\r9/9 ━━ 1s 3ms/step - acc: 0.9 - val_acc: 0.8\n".encode()), "acc") == [0.9]


@pytest.mark.parametrize("nested", [False, True])
def test_a_real_tqdm_bar_counts_once(nested):
    log = io.StringIO()
    options = {"file": log, "mininterval": 0}
    for epoch in tqdm(range(3), disable=not nested, **options):
        bar = tqdm(range(4), **options)
        for batch in bar:
            bar.set_postfix(acc=epoch + batch / 10)
    assert curve(read(log.getvalue())[0], "acc") == [0.3, 1.3, 2.3]


def test_the_metric_is_found_after_any_amount_of_other_output():
    noise = "loss=0.5\n" * 3000
    cases = [case for case in CASES if case[1] == "acc" and "\n" not in case[0] and "train" not in case[0].lower()]
    reports, _ = read(noise + "\n".join(noise + log for log, _, _ in cases))
    assert curve(reports, "acc") == [value for _, _, values in cases for value in values]
    assert len(reports) < 4000


@pytest.mark.parametrize("piece", [b"\r 50%|#| 1/2 [00:01<00:01, 1.00it/s, acc=0.1]", b"x", b"\r", b"some text\n"])
def test_memory_does_not_grow_with_the_log(piece):
    reader, chunk = LogReader("acc"), piece * (50_000 // len(piece))
    tracemalloc.start()
    for _ in range(100):
        assert reader.feed(chunk) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert curve(reader.feed(b"\nacc=1\n"), "acc") == [1]


pieces = st.sampled_from([case[0].encode() for case in CASES] + [b"\r", b"\n", b"\r\n", b"\b"]) | st.binary(max_size=5)


@given(st.lists(pieces, max_size=12).map(b"".join), st.integers(1, 40))
def test_it_does_not_matter_where_chunks_are_cut(log, size):
    reader = LogReader("acc")
    reports = [report for start in range(0, len(log), size) for report in reader.feed(log[start : start + size])]
    assert repr((reports + reader.finish(), reader.notes)) == repr(read(log))


@pytest.mark.skipif(not SHARED_LINES.exists(), reason="the shared table of log lines is absent")
def test_the_shared_table():
    escapes = {r"\|": "|", r"\r": "\r", r"\n": "\n", r"\t": "\t", r"\b": "\b", r"\x1b": "\x1b"}
    rows = re.findall(r"^\| ([^|]+) \| `(.+)` \| `([^`]+)` \| (\S+) \|", SHARED_LINES.read_text(), re.MULTILINE)
    assert rows
    for library, line, name, value in rows:
        reports, _ = read(re.sub(r"\\(x1b|.)", lambda escape: escapes[escape[0]], line), name)
        assert repr(curve(reports, name)) == repr([] if value == "none" else [float(value)]), library
