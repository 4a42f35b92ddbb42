import signal
from pathlib import Path

import sweepjob
from tests.support.local_sweeps import cli, write
from tests.support.operator import StandIn
from tests.support.own_folder import own_folder  # noqa: F401
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually


def command(kube, *arguments):
    return cli(*arguments, "--kubeconfig", kube.kubeconfig, "-n", kube.namespace)


def code(text):
    Path("code").mkdir(exist_ok=True)
    Path("code/train.py").write_text(text)
    return "--code", "code"


def test_a_sweep_that_failed_goes_on_with_new_code_though_the_operator_was_away(kube, operator):
    manifest = grid([1, 2, 3], limits={"maxFailedTrials": 0, "maxConcurrentTrials": 1})
    command(kube, "submit", write(manifest), *code("broken"))
    sweep = Watched.existing(kube)
    StandIn(sweep, operator, 0).start().finish(0.1)
    StandIn(sweep, operator, 1).start().finish(0.9, code=1)
    sweep.await_end("Failed")

    operator.stop(signal.SIGTERM)
    for _ in range(2):
        assert command(kube, "retry", "sweep", *code("fixed")).stdout == "sweep retries 1 trial: 1\n"
    operator.start()
    operator.await_leadership()
    StandIn(sweep, operator, 1).start().finish(0.2)
    StandIn(sweep, operator, 2).start().finish(0.3)

    status = sweep.await_end()
    old, new = (each["name"] for each in status["codeVersions"])
    trials = [trial["status"] for trial in sweep.trials()]
    assert [(each["score"], each["attempt"], each["codeVersion"]) for each in trials] == [
        (0.1, 1, old),
        (0.2, 2, new),
        (0.3, 1, new),
    ]
    assert len(sweep.owned("ConfigMap")) == 2


def test_kubectl_edits_a_running_sweep_and_a_bad_edit_costs_no_training(kube, operator):
    sweep = Watched(kube, grid([1, 2], sampling={"algorithm": "grid"}))
    running = StandIn(sweep, operator, 0).start()
    sweep.await_pod(1)
    handle = sweepjob.get("sweep", kubeconfig=kube.kubeconfig, namespace=kube.namespace)
    handle.stop(1)
    sweep.await_trial(1, phase="Stopped")

    sweep.edit(searchSpace={"x": {"values": [2, {"y": {"type": "unifrom"}}]}})
    sweep.await_stall("InvalidSpec", "'unifrom' is no type of expression")
    running.finish(0.5)
    sweep.await_trial(0, phase="Succeeded")
    assert sweep.condition("Stalled")
    sweep.edit(searchSpace={"x": {"values": [2, 3]}})
    assert handle.retry(1) == [1]

    eventually(lambda: sweep.trial(1)["attempt"] == 2)
    StandIn(sweep, operator, 1).start().finish(0.2)
    StandIn(sweep, operator, 2).start().finish(0.3)
    assert sweep.await_end()["progress"] == "3/3"
    assert [(trial["status"]["score"], trial["status"]["attempt"]) for trial in sweep.trials()] == [
        (0.5, 1),
        (0.2, 2),
        (0.3, 1),
    ]
