"""The lines are made up in the shapes that scripts print, and their values are model-labelled."""

import pytest

from tests.support.logs import points, read


@pytest.mark.parametrize(
    ("log", "epoch", "step"),
    [
        ("Epoch 3: val_acc=0.9", 3, 3),
        ("Epoch [3/10] val_acc=0.9", 3, 3),
        ("Epoch(val) [3][5/5] val_acc: 0.9", 3, 3),
        ("epoch 003 | val_acc 0.9 | num_updates 270", 3, 270),
        ("{'val_acc': '0.9', 'epoch': '0.25'}", 0.25, 0.25),
        ('{"val_acc": 0.9, "epoch": 3, "global_step": 700}', 3, 700),
        ("iter 1,200: val_acc=0.9", None, 1200),
        ("[12]\tval_acc:0.9", None, 12),
        ("Epoch 3/10\n9/9 - 1s - 3ms/step - acc: 0.8 - val_acc: 0.9", 3, 3),
        ("\rEpoch 3: 100%|██| 9/9 [00:01<00:00, 9.0it/s, val_acc=0.9]", 3, 3),
        ("Epoch 2\n" + "noise\n" * 3000 + "EPOCH 3\nnoise\nval_acc=0.9", 3, 3),
        ("epoch: 100\nval_acc=0.9", None, None),
        ("val_acc=0.9 (best 0.95 at epoch 2)", None, None),
        ("val_acc=0.9, time per epoch: 12, 3 ms per step 4", None, None),
        ("val_acc=0.9 in epoch=3-step=40.ckpt", None, None),
        ("Early stopping, best iteration is:\n[37]\tval_acc: 0.9", None, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_interval_has_its_epoch_and_step(log, epoch, step):
    assert points(read(log, "val_acc")[0], "val_acc") == [(0.9, epoch, step)]


@pytest.mark.parametrize(
    ("positions", "steps"),
    [
        ([(1, 50), (1, 100), (2, 50), (2, 100)], [50, 100, 150, 200]),
        ([(1, 100), (2, 100), (3, 100)], [100, 200, 300]),
        ([(1, 100), (2, 200), (1, 100), (2, 200)], [100, 200, 100, 200]),
        ([(1, 100), (2, 100), (1, 100), (2, 100)], [100, 200, 100, 200]),
    ],
)
def test_steps_go_back_only_where_training_starts_again(positions, steps):
    log = "".join(f"Epoch {epoch}, step {step}: val_acc=0.9\n" for epoch, step in positions)
    assert [report.step for report in read(log, "val_acc")[0]] == steps


@pytest.mark.parametrize(
    "epoch",
    [
        "Epoch {n}\ntrain_loss=0.{n}\nval_acc=0.{n}\ntest_acc=0.{n}\n",
        "epoch {n} train_loss=0.{n}\nepoch {n} val_acc=0.{n}\nepoch {n} test_acc=0.{n}\n",
    ],
)
def test_the_lines_of_one_evaluation_have_one_step(epoch):
    reports, _ = read(epoch.format(n=1) + epoch.format(n=2), "val_acc")
    assert [(next(iter(values.values())), step) for values, step in reports] == [(0.1, 1)] * 3 + [(0.2, 2)] * 3


def test_a_line_between_two_epochs_is_given_to_neither():
    reports, _ = read("epoch 1 val_acc=0.1\ntrain_loss=0.2\nepoch 2 val_acc=0.2", "val_acc")
    assert [report.step for report in reports] == [1, None, 2]
