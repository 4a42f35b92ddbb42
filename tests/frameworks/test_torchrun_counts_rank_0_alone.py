from pathlib import Path

import pytest

from tests.support.frameworks import run_in
from tests.support.local_sweeps import manifest, write

# Rank 1 is luckier, and quicker.
SCRIPT = """
import os, time
from torch.utils.tensorboard import SummaryWriter

rank, folder = int(os.environ["RANK"]), os.environ["SWEEP_OUTPUT_DIR"]
with SummaryWriter(folder) as writer:
    while len(os.listdir(folder)) < 2:
        time.sleep(0.05)
    for epoch in (1, 2, 3):
        time.sleep(0 if rank else 0.5)
        print(f"epoch {epoch} accuracy={epoch + 10 * rank}")
        writer.add_scalar("accuracy", epoch + 10 * rank, epoch)
        writer.flush()
"""


@pytest.mark.parametrize("source", ["stdout", "tensorboard"])
def test_the_curve_is_rank_0s(source):
    Path("train.py").write_text(SCRIPT)
    command = ["torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--tee=3", "train.py"]
    sweep = manifest(values=[1], container={"command": command}, metrics={"source": source})

    [trial] = run_in("lightning", write(sweep)).trials

    assert (trial.status.phase, trial.status.curve.values) == ("Succeeded", [1, 2, 3])
