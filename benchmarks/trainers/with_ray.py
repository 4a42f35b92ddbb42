"""Tunes the denoiser with Ray Tune until it is interrupted, with the settings in the file `given`."""

import json
import os
from pathlib import Path

os.environ |= {
    "HOME": str(Path.cwd()),
    "PYTHONPATH": str(Path(__file__).parent),
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # It then listens on loopback alone, on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
}
# Without this file, Ray calls the clouds' metadata addresses, even with its usage statistics off.
(Path.home() / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")

import ray  # noqa: E402
from ray import tune  # noqa: E402
from ray.tune.schedulers import ASHAScheduler  # noqa: E402
from ray.tune.search.optuna import OptunaSearch  # noqa: E402

given = json.loads(Path("given").read_text())
DOMAINS = {(False, False): tune.uniform, (True, False): tune.loguniform, (True, True): tune.lograndint}


def objective(config: dict[str, float]) -> None:
    from denoiser import train  # The driver has no need to wait for PyTorch.

    lowest = float("inf")
    for error in train(config):
        lowest = min(lowest, error)
        tune.report({"error": lowest})


ray.init(num_cpus=given["at_once"], include_dashboard=False, log_to_driver=False)
tune.Tuner(
    objective,
    param_space={name: DOMAINS[log, whole](low, high + whole) for name, low, high, log, whole in given["space"]},
    tune_config=tune.TuneConfig(
        metric="error",
        mode="min",
        search_alg=OptunaSearch(seed=given["seed"]),
        scheduler=ASHAScheduler(max_t=given["epochs"], reduction_factor=3),
        num_samples=-1,
        max_concurrent_trials=given["at_once"],
        reuse_actors=True,
    ),
    run_config=tune.RunConfig(storage_path=str(Path.cwd()), verbose=0),
).fit()
