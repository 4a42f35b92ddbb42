import pytest

from tests.support.operator import StandIn
from tests.support.sweeps import Watched, grid, template


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (grid(trainer={"resorces": {}}), 'unknown field "spec.trial.template.spec.containers[0].resorces"'),
        (grid(trainer={"volumeMounts": [{"name": "x", "mountPath": "/x"}]}), "containers[0].volumeMounts[0].name"),
        (grid(trainer={"volumeMounts": "/data"}), "volumeMounts"),
        (grid(pod={"volumes": ["data"]}), "volumes"),
        (grid(trainer={"args": ["${{parameters.y}}"]}), "spec.trial.template.spec.containers[0]: ${{parameters.y}}"),
        (grid(sampling={"algorithm": "grid", "initialParameters": [{"x": 7}]}), "spec.sampling.initialParameters[0]"),
        (grid([{"y": {"type": "uniform"}}], sampling={"algorithm": "grid"}), "spec.searchSpace.x.values[0].y"),
        (grid(metrics={"source": "stdout", "patterns": ["("]}), "spec.metrics.patterns"),
        (grid(warmStart={"parents": ["nobody"]}), "spec.warmStart.parents: the sweep 'nobody' does not exist"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_what_no_schema_can_tell_fails_the_sweep_before_any_trial(kube, operator, manifest, words):
    sweep = Watched(kube, manifest)
    sweep.await_end("Failed")
    condition = sweep.condition("Failed")
    assert condition["reason"] == "InvalidSpec"
    assert words in condition["message"]
    assert sweep.trials() == []


def test_fixing_the_template_starts_the_sweep(kube, operator):
    sweep = Watched(kube, grid(trainer={"resorces": {}}))
    sweep.await_end("Failed")
    sweep.edit(trial={"template": template()})
    StandIn(sweep, operator).start().finish(1)
    sweep.await_end()


def test_a_bad_edit_holds_up_new_trials_and_spares_running_ones(kube, operator):
    sweep = Watched(kube, grid([1, 2], limits={"maxConcurrentTrials": 1}))
    first = StandIn(sweep, operator).start()
    first.report(1)
    sweep.edit(trial={"template": template(trainer={"resorces": {}})})
    first.finish()
    assert "resorces" in sweep.await_trial(1, reason="InvalidSpec")["message"]
    sweep.edit(trial={"template": template()})
    StandIn(sweep, operator, 1).start().finish(2)
    assert sweep.await_end()["trials"]["succeeded"] == 2
