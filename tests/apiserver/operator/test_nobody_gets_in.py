import json

import pytest

from sweepjob.api import names
from sweepjob.metrics.batch import MAX_BATCH_BYTES, TOKEN_AUDIENCE
from tests.support import manifests
from tests.support.operator import StandIn, batch
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually


@pytest.fixture
def sweep(kube):
    return Watched(kube, grid([1, 2]))


@pytest.fixture
def pod(sweep, operator):
    pod = StandIn(sweep, operator).start()
    pod.report(0.5)
    return pod


def test_only_a_token_of_the_trials_own_pod_is_accepted(kube, operator, sweep, pod):
    kube.create(manifests.pod("bystander"))
    refusals = {
        None: 401,
        kube.token(audience=TOKEN_AUDIENCE): 401,
        kube.token(pod=pod.name): 401,
        pod.token[:-4] + "AAAA": 401,
        kube.token(pod="bystander", audience=TOKEN_AUDIENCE): 404,
    }
    for token, status in refusals.items():
        assert operator.post(token, batch(1, [99])).status_code == status
    pod.finish()
    sweep.await_trial(phase="Succeeded", score=0.5, intervals=1)


def look_alike(sweep, operator, real):
    labels = {key: value for key, value in real["labels"].items() if key.startswith(names.GROUP)}
    annotations = real["annotations"] | {names.REPORTS_ANNOTATION: batch(1, [99], final=True)}
    sweep.kube.create(manifests.pod("look-alike", labels=labels, annotations=annotations))
    return StandIn(sweep, operator, name="look-alike").start()


def test_a_look_alike_pod_is_ignored(kube, operator, sweep, pod):
    fake = look_alike(sweep, operator, kube.get("Pod", pod.name)["metadata"])
    assert operator.post(fake.token, batch(1, [99])).status_code == 404
    fake.exit(1)
    pod.finish(0.6)
    sweep.await_trial(phase="Succeeded", score=0.6, intervals=2, attempt=1)
    assert kube.exists("Pod", "look-alike")


def test_so_is_one_that_lies_in_wait_while_the_trials_job_has_no_pod(kube, operator, sweep, pod):
    real, job = kube.get("Pod", pod.name)["metadata"], f"{sweep.trial_name()}-1"
    kube.patch("Job", job, {"spec": {"suspend": True}})
    sweep.await_trial(phase="Pending", reason="Queued")
    fake = look_alike(sweep, operator, real)
    kube.patch("Job", job, {"spec": {"suspend": False}})
    (name,) = eventually(lambda: {each["metadata"]["name"] for each in sweep.owned("Pod", 0)} - {fake.name, pod.name})
    StandIn(sweep, operator, name=name).start().report(0.6)
    assert operator.post(fake.token, batch(1, [99])).status_code == 404


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"\xff{", 400, "decode"),
        (json.dumps({"first": -1, "reports": []}), 400, "0 or more"),
        (json.dumps({"first": 1, "reports": [[{"x" * 251: 1}, None]]}), 400, "250 characters"),
        (json.dumps({"first": 1, "reports": [[{f"m{n}": 1 for n in range(101)}, None]]}), 400, "100 metrics"),
        ("[" * 100_000, 400, "malformed"),
        (" " * (MAX_BATCH_BYTES + 1), 413, str(MAX_BATCH_BYTES)),
    ],
    ids=["bytes", "number", "name", "metrics", "nesting", "size"],
)
def test_a_batch_past_the_limits_is_refused_with_the_cause(operator, pod, body, status, words):
    response = operator.post(pod.token, body)
    assert response.status_code == status
    assert words in response.text


def test_a_flooding_pod_is_throttled_and_no_other_is(operator, sweep, pod):
    flood = (operator.post(pod.token, batch(1 + 5000 * number, [0.1] * 5000)) for number in range(500))
    refusal = next(response for response in flood if not response.ok)
    assert (refusal.status_code, int(refusal.headers["Retry-After"]) > 0) == (429, True)
    neighbour = StandIn(sweep, operator, 1).start()
    assert operator.post(neighbour.token, batch(0, [0.7])).json()["received"] == 1


def test_a_sweep_cannot_borrow_the_operators_service_account(operator, release):
    sweep = Watched(release.kube, grid(pod={"serviceAccountName": release.name}))
    assert "operator's own service account" in sweep.await_end("Failed")["message"]
    assert sweep.owned("Job") == []


def test_bad_tokens_cannot_flood_the_api_server(operator, pod):
    statuses = {operator.post(f"guess-{number}", "").status_code for number in range(50)}
    assert statuses == {401, 429}
    assert eventually(lambda: operator.post(pod.token, batch(1, [])).ok)
