import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import eventually

SCRIPT = Path(__file__).parents[3] / "examples" / "pause-resume" / "train.py"


def start(folder, epochs):
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"SWEEP_OUTPUT_DIR": str(folder), "SWEEP_METRICS_FILE": str(folder / "metrics")}
    return subprocess.Popen([sys.executable, SCRIPT, "--hidden_units=8", f"--epochs={epochs}"], env=environment)


def reports(folder):
    return [json.loads(line) for line in (folder / "metrics").read_text().splitlines()]


def test_a_run_that_was_paused_gives_the_curve_of_one_that_was_not(tmp_path):
    paused, whole = tmp_path / "paused", tmp_path / "whole"
    with start(paused, 10_000) as trainer:
        try:
            eventually((paused / "checkpoint.pickle").exists)
        finally:
            trainer.terminate()
    assert trainer.returncode == 0

    epochs = len(reports(paused)) + 2
    assert [start(folder, epochs).wait() for folder in (paused, whole)] == [0, 0]
    assert reports(paused) == reports(whole)
    assert reports(paused)[-1]["step"] == epochs
