import pytest

from sweepjob.manifest.advice import likely_mistakes
from sweepjob.manifest.parsing import parse_sweep

SPEC = {
    "objective": {"primaryMetric": "val_accuracy", "goal": "maximize"},
    "searchSpace": {
        "lr": {"type": "loguniform", "min": 1e-5, "max": 0.1},
        "size": {"type": "choice", "values": [16, 32]},
        "seed": {"type": "constant", "value": 1},
    },
    "limits": {"maxTotalTrials": 40},
}
EXPONENTS = {"type": "loguniform", "logMin": 0.001, "logMax": 0.1}
SMALL = {"type": "steps", "min": 0.1, "max": 0.3, "step": 0.1}


def mistakes(changes):
    return likely_mistakes(parse_sweep({"spec": SPEC | changes}).spec)


def space(**expression):
    return {"searchSpace": {"x": expression}}


def policy(**fields):
    return {"earlyTermination": fields}


def limits(total, **fields):
    return {"limits": {"maxTotalTrials": total, **fields}}


@pytest.mark.parametrize(
    ("changes", "path", "advice"),
    [
        (space(**EXPONENTS), "searchSpace.x", "searches 1.001 to 1.105"),
        (space(type="qloguniform", logMin=16, logMax=32, q=1), "searchSpace.x", "call them min and max"),
        (space(type="choice", values=[{"lr": EXPONENTS}]), "searchSpace.x.values[0].lr", "are exponents"),
        (space(type="lognormal", mu=0.001, sigma=1), "searchSpace.x", "mu: -6.908"),
        (space(type="uniform", min=1e-5, max=0.1), "searchSpace.x", "use loguniform"),
        (space(type="choice", values=[False, "cosine"]), "searchSpace.x", "quote them"),
        ({"objective": {"primaryMetric": "val/loss", "goal": "maximize"}}, "objective.goal", "to minimize"),
        (limits(40, maxConcurrentTrials=40), "limits.maxConcurrentTrials", "no result to learn from"),
        (limits(40, timeout="1h", trialTimeout="61m"), "limits.trialTimeout", "above the whole sweep's"),
        (space(**SMALL) | limits(2) | {"sampling": {"algorithm": "grid"}}, "limits.maxTotalTrials", "grid's 3"),
        (policy(type="median"), "earlyTermination.delayEvaluation", "no delay"),
        (policy(type="asha", minTrials=41), "earlyTermination.minTrials", "no trial will be stopped"),
        (policy(type="bandit", slackFactor=20, delayEvaluation=5), "earlyTermination.slackFactor", "write 0.2"),
        (
            policy(type="truncation", truncationPercentage=20, excludeFinishedTrials=True, delayEvaluation=5),
            "earlyTermination.truncationPercentage",
            "20% of 4 trials",
        ),
    ],
)
def test_a_likely_mistake_gets_one_warning(changes, path, advice):
    [(found, text)] = mistakes(changes)
    assert found == f"spec.{path}"
    assert advice in text


@pytest.mark.parametrize(
    "changes",
    [
        {},
        space(type="loguniform", logMin=-9, logMax=-2),
        space(type="qloguniform", logMin=0, logMax=5, q=1),
        space(type="uniform", min=0.001, max=1),
        space(**SMALL) | limits(3),
        limits(5),
        limits(5, maxConcurrentTrials=5) | {"sampling": {"algorithm": "random"}},
        limits(40, timeout="1h", trialTimeout="60m"),
        {"objective": {"primaryMetric": "neg_log_loss", "goal": "maximize"}},
        policy(type="median", evaluationInterval=100),
        policy(type="asha"),
        policy(type="adaptive"),
    ],
)
def test_a_sound_manifest_gets_none(changes):
    assert mistakes(changes) == []
