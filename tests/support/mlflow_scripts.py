"""Runs scripts that use the real MLflow client, as a trial would."""

import os
import subprocess
import sys

from sweepjob import trainer_path


def run_script(collector, folder, script, *, plugin=True, **variables):
    (folder / "train.py").write_text(script)
    environment = os.environ | collector.environment | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    environment |= {"PYTHONPATH": str(trainer_path.FOLDER) if plugin else ""} | variables
    subprocess.run([sys.executable, "train.py"], env=environment, cwd=folder, check=True)
