from pathlib import Path

from sweepjob.api import names
from tests.support.local_sweeps import cli, write
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.sweeps import Watched, grid

SCRIPT = """
import os, sys, time, sweepjob
version = {}
sweepjob.log(accuracy=10 * version + int(os.environ["SWEEP_PARAM_X"]))
while version == 1 and not os.path.exists("/dev/shm/signal"):
    time.sleep(0.1)
sys.exit(version == 2)
"""


def test_jobs_and_workers_take_new_code_while_the_sweep_runs_and_after_it_has_failed(kube):
    def send(version, *arguments):
        Path("code").mkdir(exist_ok=True)
        Path("code/train.py").write_text(SCRIPT.format(version))
        sent = cli(*arguments, "--code", "code", "--kubeconfig", kube.kubeconfig, "-n", kube.namespace)
        assert sent.exit_code == 0, sent.output

    settings = {
        "trainer": {"command": ["python", "train.py"]},
        "limits": {"maxConcurrentTrials": 1, "maxFailedTrials": 0},
    }
    for name, workers in {"jobs": None, "workers": {"count": 1, "trialsEach": 1}}.items():
        send(1, "submit", write(grid([1, 2, 3], name=name, workers=workers, **settings), f"{name}.json"))
    sweeps = [Watched.existing(kube, name) for name in ("jobs", "workers")]
    for sweep in sweeps:
        sweep.await_trial(0, score=11)
        send(2, "submit", f"{sweep.name}.json")
        [pod] = kube.list("Pod", f"{names.SWEEP_UID_LABEL}={sweep.uid}")
        kube.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/dev/shm/signal", check=False)
    for sweep in sweeps:
        sweep.await_end("Failed")
        assert sweep.trial(1)["score"] == 22
        send(3, "retry", sweep.name)

    for sweep in sweeps:
        old, new = (each["name"] for each in sweep.await_end()["codeVersions"])
        results = [(trial["status"]["score"], trial["status"]["codeVersion"]) for trial in sweep.trials()]
        assert results == [(11, old), (32, new), (33, new)]
