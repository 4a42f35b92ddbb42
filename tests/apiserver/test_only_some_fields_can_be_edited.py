import re

import pytest
import yaml

from sweepjob.manifest.parsing import parse_sweep
from tests.support.kube import ApiError
from tests.support.manifests import pod_spec, sweep, trial

AWKWARD = """
apiVersion: sweepjob.dev/v1alpha1
kind: SweepJob
metadata: {name: sweep}
spec:
  objective: {primaryMetric: accuracy, goal: maximize, target: 1.0}
  searchSpace:
    scale: {type: choice, values: [1.0, 2.5, 1.0e-3, null, [1.0, null], {depth: 2.0, bias: null}]}
    rate: {type: loguniform, min: 1.0e-5, max: 1.0}
    nothing: {type: constant, value: null}
    options: {type: constant, value: {weight: 1.0, biases: [null]}}
  sampling:
    seed: null
    initialParameters: [{scale: null, rate: 1.0}]
  earlyTermination: {type: asha, delayEvaluation: 0}
  limits: {maxTotalTrials: 4, timeout: null}
  warmStart: null
  trial:
    template:
      metadata: {creationTimestamp: null}
      spec: {containers: [{name: train, image: train}]}
"""
SERVER_SIDE = "apply --server-side --force-conflicts"
# A client-side apply creates the sweep without the null members of maps, so it differs from what the other ways send.
NO_NULL_MEMBERS = AWKWARD.replace("bias: null", "bias: 0").replace("scale: null", "scale: 1.0")


@pytest.mark.parametrize(
    ("first", "second", "manifest"),
    [
        ("apply", "apply", AWKWARD),
        ("apply", SERVER_SIDE, NO_NULL_MEMBERS),
        (SERVER_SIDE, SERVER_SIDE, AWKWARD),
        (SERVER_SIDE, "apply", AWKWARD),
        ("create", "apply", AWKWARD),
        ("create", "replace", AWKWARD),
    ],
    ids=lambda value: value.splitlines()[0],
)
def test_kubectl_may_send_a_manifest_again_with_a_higher_limit(kube, first, second, manifest):
    kube.kubectl(*first.split(), "-f", "-", input=manifest)

    kube.kubectl(*second.split(), "-f", "-", input=manifest.replace("maxTotalTrials: 4", "maxTotalTrials: 8"))

    assert kube.get("SweepJob", "sweep")["spec"]["limits"]["maxTotalTrials"] == 8


def test_a_client_that_writes_whole_floats_may_apply_a_manifest_again(kube):
    created = kube.create(yaml.safe_load(AWKWARD))

    assert parse_sweep(kube.apply(yaml.safe_load(AWKWARD))).spec == parse_sweep(created).spec


def test_writing_out_the_defaults_is_no_edit(kube):
    kube.apply(sweep())
    defaults = {"sampling": {"algorithm": "bayesian", "initialParameters": []}, "metrics": {"source": "push"}}

    assert kube.apply(sweep(**defaults))["metadata"]["generation"] == 1
    assert kube.apply(sweep())["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"limits": {"maxTotalTrials": 9, "maxConcurrentTrials": 2, "timeout": "1h", "patience": {"trials": 2}}},
        {"suspend": True},
        {"cancel": True},
        {"ttlAfterFinished": "1d"},
        {"trial": {"template": {"spec": pod_spec(nodeSelector={"pool": "gpu"})}}},
        {"trial": {"code": {"configMapName": "newer"}}},
        {"retry": {"failed": 1, "trials": {"3": 1}}},
        {"searchSpace": {"rate": {"max": 2}}},
        {"searchSpace": {"rate": None, "speed": {"type": "randint", "upper": 2}}},
        {"sampling": {"initialParameters": [{"scale": None, "rate": 0.5}], "earlierValues": {"rate": 0.1}}},
    ],
)
def test_limits_switches_the_search_and_the_code_can_be_edited(kube, edit):
    kube.create(yaml.safe_load(AWKWARD))

    assert kube.patch("SweepJob", "sweep", {"spec": edit})["metadata"]["generation"] == 2


@pytest.mark.parametrize(
    ("edit", "field"),
    [
        ({"objective": {"goal": "minimize"}}, "objective.goal"),
        ({"objective": {"target": None}}, "objective.target"),
        ({"sampling": {"seed": 1}}, "sampling.seed"),
        ({"sampling": {"algorithm": "random"}}, "sampling.algorithm"),
        ({"earlyTermination": None}, "earlyTermination"),
        ({"earlyTermination": {"reductionFactor": 4}}, "earlyTermination.reductionFactor"),
        ({"metrics": {"channel": "annotation"}}, "metrics.channel"),
        ({"warmStart": {"parents": ["earlier"]}}, "warmStart"),
        ({"workers": {"count": 1}}, "workers"),
        ({"trial": {"retries": 1}}, "trial.retries"),
        ({"trial": {"outputs": {"claimName": "data"}}}, "trial.outputs"),
    ],
)
def test_the_rest_of_a_sweep_is_fixed(kube, edit, field):
    kube.create(yaml.safe_load(AWKWARD))

    with pytest.raises(ApiError, match=f"spec.{re.escape(field)}: .*cannot be edited: make a new sweep"):
        kube.patch("SweepJob", "sweep", {"spec": edit})


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            {"searchSpace": dict.fromkeys(["scale", "rate", "nothing", "options"]) | {"x": {"type": "constant"}}},
            "none of the stored sweep's parameters is left",
        ),
        ({"searchSpace": {"rate": {"min": 2}}}, "min is above max"),
        ({"retry": {"trials": {"sweep-1a2b3c-3": 1}}}, "name each trial by its index"),
    ],
)
def test_an_edit_that_cannot_be_right_is_refused(kube, edit, cause):
    kube.create(yaml.safe_load(AWKWARD))

    with pytest.raises(ApiError, match=cause):
        kube.patch("SweepJob", "sweep", {"spec": edit})


@pytest.mark.parametrize("value", [False, None])
def test_cancel_cannot_be_taken_back(kube, value):
    kube.create(sweep(cancel=True))

    with pytest.raises(ApiError, match=r"spec\.cancel: .*cannot be continued"):
        kube.patch("SweepJob", "sweep", {"spec": {"cancel": value}})


def test_a_trial_can_be_stopped(kube):
    kube.create(trial(parameters={"scale": 1.0, "bias": None, "layers": [1.0, None]}))

    spec = kube.patch("SweepTrial", "trial", {"spec": {"stop": True}})["spec"]

    assert spec == {"index": 0, "parameters": {"scale": 1, "bias": None, "layers": [1, None]}, "stop": True}


@pytest.mark.parametrize(
    "edit",
    [{"index": 1}, {"parameters": {"rate": 0.6}}, {"parameters": {"new": 1}}, {"resumeFrom": {"trial": "other"}}],
)
def test_the_rest_of_a_trial_is_fixed(kube, edit):
    kube.create(trial())

    with pytest.raises(ApiError, match=f"spec.{next(iter(edit))}: .*only its spec.stop can change"):
        kube.patch("SweepTrial", "trial", {"spec": edit})
