"""`kubectl apply` accepts what `sweepjob validate` accepts, and refuses what it refuses, by the name of the field."""

import pytest

from sweepjob.errors import ManifestError
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep
from tests.support.kube import ApiError
from tests.support.manifests import pod_spec, sweep

TEMPLATE = {"template": {"spec": pod_spec()}}
GRID = {"sampling": {"algorithm": "grid"}, "limits": {}}


def space(kind, **fields):
    return {"searchSpace": {"x": {"type": kind} | fields}}


def policy(kind, **fields):
    return {"earlyTermination": {"type": kind} | fields}


def limits(**fields):
    return {"limits": {"maxTotalTrials": 4} | fields}


GOOD = [
    {},
    space("choice", values=[1, 2.5, "a", True, None, [1, None], {"lr": {"type": "uniform", "min": 0, "max": 1}}]),
    space("constant", value={"a": None}),
    space("constant", value=None),
    space("steps", min=1, max=5),
    space("steps", min=0.1, max=0.5, step=0.1),
    space("randint", upper=2**53),
    space("loguniform", min=1e-5, max=1),
    space("loguniform", logMin=-5, logMax=0),
    space("normal", mu=0, sigma=1),
    space("lognormal", mu=0, sigma=1),
    space("qnormal", mu=0, sigma=1, q=1),
    space("qlognormal", mu=0, sigma=1, q=0.5),
    GRID | space("quniform", min=0, max=10, q=2),
    GRID | space("qloguniform", min=1, max=10, q=2),
    GRID | space("uniform", min=1, max=1),
    {"searchSpace": {f"model/layer_{n}.size-x": {"type": "choice", "values": list(range(100))} for n in range(100)}},
    {"sampling": {"algorithm": "sobol", "seed": 2**53, "initialParameters": [{"rate": 0.5}]}},
    policy("bandit", slackFactor=0.1, delayEvaluation=5),
    policy("bandit", slackAmount=0),
    policy("median", evaluationInterval=2, minTrials=3),
    policy("truncation", truncationPercentage=20, excludeFinishedTrials=True),
    policy("asha"),
    policy("adaptive"),
    limits(timeout="1h30m", trialTimeout="0.5s", maxFailedTrials=0, patience={"trials": 3}),
    {"metrics": {"source": "stdout", "patterns": [r"acc (?P<accuracy>\S+)"]}},
    {"metrics": {"source": "tensorboard", "path": "runs", "channel": "annotation"}},
    {"metrics": {"source": "mlflow", "forwardTo": "https://mlflow.example.com"}},
    {"trial": TEMPLATE | {"container": "train", "jobMetadata": {"labels": {"a": "b"}}, "outputs": {"claimName": "c"}}},
    {"warmStart": {"parents": ["earlier"]}, "ttlAfterFinished": "0s", "suspend": True, "cancel": True},
    {"warmStart": {"selector": {"team": "vision"}, "compareCurves": False}},
    {"workers": {"count": 4}},
    {"workers": {"count": 1, "trialsEach": 32}},
    {"earlyTermination": None, "warmStart": None} | limits(timeout=None),
]

BAD = [
    ({"earlyTerminaton": {"type": "median"}}, 'unknown field "spec.earlyTerminaton"'),
    ({"objective": {"primaryMetric": "a", "goal": "max"}}, 'spec.objective.goal: Unsupported value: "max"'),
    ({"objective": {"goal": "maximize"}}, "spec.objective.primaryMetric: Required"),
    ({"searchSpace": {}}, "spec.searchSpace.*at least 1 properties"),
    ({"searchSpace": {"a b": {"type": "randint", "upper": 2}}}, "parameter a b has a bad name: use up to 63 letters"),
    ({"searchSpace": {"x": {"min": 0, "max": 1}}}, "spec.searchSpace.x.type: Required"),
    ({"searchSpace": {"x": [1, 2]}}, "spec.searchSpace.x.*must be of type object"),
    (space("choice"), r"searchSpace\[x\].values: .*values is required with type choice: add it"),
    (space("choice", values=[]), "spec.searchSpace.x.values.*at least 1 items"),
    (space("choice", values=[1], value=1), "value goes only with type constant: remove it"),
    (space("uniform", min=0, max=1, values=[1]), "values goes only with type choice"),
    (space("uniform", min=0, max=1, q=1), "q goes only with type quniform, qloguniform, qnormal or qlognormal"),
    (space("uniform", min=0), "max is required with type steps, uniform or quniform"),
    (space("uniform", min=2, max=1.5), r"searchSpace\[x\].min: .*min is above max: swap them"),
    (space("uniform", min="0", max=1), "spec.searchSpace.x.min.*must be of type number"),
    (space("steps", min=0, max=1, step=0), "spec.searchSpace.x.step.*greater than 0"),
    (space("randint", upper=1.5), "spec.searchSpace.x.upper.*must be of type integer"),
    (space("loguniform", min=-5, max=0), "if these are exponents, call them logMin and logMax"),
    (space("loguniform", min=1, logMax=2), "give either min and max, or logMin and logMax"),
    (space("loguniform", min=1, max=2, logMin=1, logMax=2), "give either min and max, or logMin and logMax"),
    (space("qloguniform", q=1), "give either min and max, or logMin and logMax"),
    (space("loguniform", logMin=2, logMax=1), "logMin is above logMax: swap them"),
    (space("qnormal", mu=0, sigma=1), "q is required"),
    (space("normal", mu=0, sigma=0), "spec.searchSpace.x.sigma.*greater than 0"),
    (GRID, "spec.searchSpace: .*parameter rate has endless values, which a grid cannot list"),
    (GRID | space("qnormal", mu=0, sigma=1, q=1), "parameter x has endless values"),
    (GRID | space("loguniform", logMin=0, logMax=1), "parameter x has endless values"),
    ({"limits": {}}, "spec.limits.maxTotalTrials: .*required unless sampling.algorithm is grid"),
    (limits(maxTotalTrials=20_001), "spec.limits.maxTotalTrials.*less than or equal to 20000"),
    (limits(timeout="2 hours"), "spec.limits.timeout: .*write it like 90s, 1h30m or 2d"),
    (limits(timeout=3600), "spec.limits.timeout.*must be of type string"),
    (limits(trialTimeout="0h0.0s"), "spec.limits.trialTimeout: .*must be longer than 0"),
    (limits(silenceTimeout="0s"), "spec.limits.silenceTimeout: .*must be longer than 0"),
    (policy("bandit"), "spec.earlyTermination: .*give exactly one of slackFactor and slackAmount"),
    (policy("bandit", slackFactor=0.1, slackAmount=0.1), "give exactly one of slackFactor and slackAmount"),
    (policy("median", slackFactor=0.1), "spec.earlyTermination.slackFactor: .*goes only with type bandit"),
    (policy("truncation"), "truncationPercentage is required with type truncation"),
    (policy("truncation", truncationPercentage=100), "less than or equal to 99"),
    (policy("hyperband"), 'spec.earlyTermination.type: Unsupported value: "hyperband"'),
    ({"metrics": {"patterns": ["a"]}}, "spec.metrics.patterns: .*needs source: stdout"),
    ({"metrics": {"source": "stdout", "path": "a"}}, "spec.metrics.path: .*needs source: tensorboard"),
    ({"metrics": {"forwardTo": "http://a"}}, "spec.metrics.forwardTo: .*needs source: mlflow"),
    ({"trial": {}}, "spec.trial.template: Required"),
    ({"trial": {"template": pod_spec()}}, 'unknown field "spec.trial.template.containers"'),
    ({"trial": TEMPLATE | {"container": "trian"}}, "spec.trial.container: .*no container of this name"),
    ({"warmStart": {}}, "spec.warmStart: .*give exactly one of parents and selector"),
    ({"warmStart": {"parents": ["a"], "selector": {"a": "b"}}}, "give exactly one of parents and selector"),
    ({"warmStart": {"parents": list("abcdef")}}, "spec.warmStart.parents.*at most 5 items"),
    *(({"workers": {"count": 1, "trialsEach": bad}}, "give auto, or a whole number") for bad in (0, 33, "4", "all")),
    ({"workers": {"count": 1}, "trial": TEMPLATE | {"nodes": 2}}, "spec.workers: .*a worker is one pod"),
    ({"workers": {"count": 1}, "metrics": {"channel": "annotation"}}, "spec.workers: .*use channel http"),
    ({"name": "x" * 64}, "metadata.name is longer than 63 characters: shorten it"),
]


@pytest.mark.parametrize("spec", GOOD)
def test_both_accept_a_good_manifest_and_read_it_alike(admin, spec):
    written = parse_sweep(sweep("x" * 63, **spec))
    check_sweep(written)

    assert parse_sweep(admin.create(sweep(**spec), dryRun="All")).spec == written.spec
    assert parse_sweep(admin.create(written.to_dict(), dryRun="All")).spec == written.spec


@pytest.mark.parametrize(("spec", "message"), BAD)
def test_both_refuse_a_bad_manifest(admin, spec, message):
    with pytest.raises(ApiError, match=message):
        admin.create(sweep(**spec), dryRun="All")
    with pytest.raises(ManifestError):
        check_sweep(parse_sweep(sweep(**spec)))
