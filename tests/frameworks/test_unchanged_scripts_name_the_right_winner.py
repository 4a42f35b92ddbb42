"""Where a framework keeps its own record of a run, each trial's curve must equal that."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from sweepjob.metrics.sources.tensorboard.events import EventFile
from tests.support.frameworks import environment_of, run_example


def own_file(trial, pattern):
    return max(Path(trial.status.outputs).rglob(pattern), key=lambda path: path.stat().st_mtime)


def lightning_record(trial, tag):
    scalars = EventFile(own_file(trial, "*tfevents*")).read()
    return [scalar.value for scalar in scalars if scalar.tag == tag]


def warnings(result):
    return {warning for trial in result.trials for warning in trial.status.warnings or ()}


def test_hugging_face():
    result = run_example("huggingface")

    assert result.best_parameters == {"learning_rate": 0.003}
    assert warnings(result) == set()
    for trial in result.trials:
        history = json.loads(own_file(trial, "trainer_state.json").read_text())["log_history"]
        _before_training, *evaluations = [entry["eval_accuracy"] for entry in history if "eval_accuracy" in entry]
        assert trial.status.curve.values == pytest.approx(evaluations, rel=1e-3)
        # The script evaluates after each of three epochs, and once more at its end.
        assert len(evaluations) == 4


@pytest.mark.parametrize("manifest", ["sweep.yaml", "tensorboard.yaml"])
def test_lightning(manifest):
    result = run_example("lightning", manifest)

    assert result.best_parameters == {"lr": 0.01}
    assert warnings(result) == set()
    for trial in result.trials:
        assert trial.status.intervals == 5
        assert trial.status.curve.values == pytest.approx(lightning_record(trial, "val_acc"), rel=5e-3)
    best = result.best_trial.status.curve.best_interval - 1
    assert result.best_metrics["epoch"] == best
    assert result.best_metrics["val_loss"] == pytest.approx(lightning_record(result.best_trial, "val_loss")[best], 5e-3)


def test_lightning_with_rich_installed_gives_the_last_epoch():
    result = run_example("lightning", framework="lightning-rich")

    assert result.best_parameters == {"lr": 0.01}
    assert ["prints only the last epoch" in warning for warning in warnings(result)] == [True]
    for trial in result.trials:
        assert trial.status.curve.values == pytest.approx(lightning_record(trial, "val_acc")[-1:], abs=1e-3)


def test_ultralytics():
    # It would download a font.
    Path("home/Ultralytics").mkdir(parents=True)
    shutil.copy(next(environment_of("ultralytics").rglob("DejaVuSans.ttf")), "home/Ultralytics/Arial.ttf")

    result = run_example("ultralytics")

    assert result.best_parameters == {"lr0": 0.001}
    assert result.best_metrics.keys() == {"metrics/accuracy_top1", "top5_acc", "loss", "epoch"}
    for trial in result.trials:
        rows = csv.DictReader(own_file(trial, "results.csv").read_text().splitlines())
        assert trial.status.curve.values == pytest.approx([float(row["metrics/accuracy_top1"]) for row in rows], 5e-3)


def test_hydra():
    result = run_example("hydra")

    assert result.best_parameters == {"model.hidden_layer_sizes": [64, 32], "model.learning_rate_init": 0.003}
    assert result.best_score > 0.95
    assert result.best_metrics.keys() == {"val accuracy", "train loss", "epoch"}
    assert [trial.status.intervals for trial in result.trials] == [8] * 4


def test_xgboost():
    result = run_example("xgboost")

    assert result.best_parameters == {"learning_rate": 0.3, "max_depth": 4}
    assert result.best_metrics["validation_0-mlogloss"] < result.best_score < 0.2
    assert [trial.status.intervals for trial in result.trials] == [30] * 4


def test_lightgbm():
    """The largest trees fit the training data best, and must not win by that."""
    result = run_example("lightgbm")

    assert result.best_parameters == {"num_leaves": 3, "min_data_in_leaf": 1}
    assert result.best_score == pytest.approx(57.71, abs=0.05)
    assert (warnings(result), result.sweep.status.warnings) == (set(), None)


def test_wandb():
    result = run_example("wandb")

    assert result.best_parameters == {"lr": 0.003, "hidden": 64}
    assert result.best_metrics.keys() == {"val.acc", "train/loss", "epoch"}
    assert warnings(result) == set()
    assert own_file(result.best_trial, "*.wandb")
    assert len({trial.status.score for trial in result.trials}) == 4
    assert [trial.status.intervals for trial in result.trials] == [8] * 4
