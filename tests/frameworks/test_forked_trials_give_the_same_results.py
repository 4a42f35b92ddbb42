import json
from pathlib import Path

from tests.support.frameworks import run_in
from tests.support.local_sweeps import manifest

SCRIPT = """
import sys
was_preloaded = "torch._dynamo" in sys.modules
import torch, sweepjob
from torch.utils.data import DataLoader, TensorDataset

unseeded = torch.rand(1).item()
torch.manual_seed(0)
data = TensorDataset(torch.randn(256, 64), torch.randn(256, 1))
model = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.Dropout(), torch.nn.Linear(512, 1))
optimizer = torch.optim.Adam(model.parameters())
for inputs, targets in DataLoader(data, 64, shuffle=True, num_workers=1, multiprocessing_context="fork"):
    loss = (model(inputs) - targets).square().mean()
    loss.backward()
    optimizer.step()
sweepjob.log(accuracy=loss, unseeded=unseeded, was_preloaded=was_preloaded)
"""


def test_pytorch_with_threads_and_a_data_loader():
    Path("train.py").write_text(SCRIPT)
    trainer = {"command": ["python", "train.py"], "env": [{"name": "OMP_NUM_THREADS", "value": "2"}]}
    sweep = manifest(container=trainer, workers={"count": 1, "trialsEach": 1})
    Path("sweep.json").write_text(json.dumps(sweep))

    statuses = [trial.status for trial in run_in("lightning", "sweep.json").trials]

    others = [{metric.name: metric.last for metric in status.metrics} for status in statuses]
    assert [each["was_preloaded"] for each in others] == [0, 1, 1]
    assert len({status.score for status in statuses}) == 1
    assert len({each["unseeded"] for each in others}) == 3
