"""Tunes the digits example from Python, on this machine."""

import sys
from pathlib import Path

from sweepjob import BanditPolicy, Sweep, choice, loguniform

sweep = Sweep(
    "digits-from-python",
    command=[sys.executable, "train.py", "--epochs=15"],
    search_space={"learning_rate": loguniform(1e-3, 1), "hidden_units": choice([16, 64])},
    primary_metric="accuracy",
    goal="maximize",
    early_termination=BanditPolicy(slack_factor=0.05, delay_evaluation=3),
    max_total_trials=int(sys.argv[1]) if len(sys.argv) > 1 else 8,
)

# On a cluster: give Sweep an image and `python` as the command, and call sweep.submit().wait().
result = sweep.run(Path(__file__).parent.parent / "digits")

print(result.best_parameters, result.best_metrics)
print(result.to_dataframe()[["phase", "score", "parameters.learning_rate", "parameters.hidden_units"]])
