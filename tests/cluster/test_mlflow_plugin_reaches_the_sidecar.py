"""The test image has no MLflow, so the script looks the plugin up and writes to the journal as the plugin does."""

from tests.support.sweeps import Watched, grid

SCRIPT = """
import importlib.metadata, pathlib
from sweepjob_mlflow import JOURNAL_FILE, encode_entry, open_journal

[plugin] = importlib.metadata.entry_points(group="mlflow.tracking_store", name="http")
assert plugin.module == "sweepjob_mlflow.store"
assert os.environ["SWEEP_METRICS_URL"] == os.environ["MLFLOW_TRACKING_URI"] + "/metrics"
os.umask(0o077)
journal = open_journal(pathlib.Path(os.environ["SWEEP_METRICS_FILE"]).with_name(JOURNAL_FILE))
for step in range(3):
    for rank in range(2):
        points = [("accuracy", 10 * rank + step, step, step, False)]
        os.write(journal, encode_entry("run", points, rank, is_rank_zero=rank == 0))
time.sleep(1)
"""


def test_a_trainer_of_another_user_finds_the_plugin_and_shares_the_journal(kube):
    trainer = {"securityContext": {"runAsUser": 0, "capabilities": {"drop": ["ALL"]}}}
    sweep = Watched(kube, grid(script=SCRIPT, trainer=trainer, metrics={"source": "mlflow"}))
    sweep.await_end()
    assert (sweep.trial()["phase"], sweep.trial()["curve"]["values"]) == ("Succeeded", [0, 1, 2])
