import pytest

from sweepjob.api.names import SWEEP_UID_LABEL
from tests.support.kube import ApiError
from tests.support.manifests import bind, job, pod, pod_spec, sweep, trial
from tests.support.waiting import eventually

OURS = {SWEEP_UID_LABEL: "1"}


def rights(client):
    """What the client may do in its namespace, as (resource, verb) pairs."""
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
    rules = client.create(review | {"spec": {"namespace": client.namespace}})["status"]["resourceRules"]
    return {(resource, verb) for rule in rules for resource in rule["resources"] for verb in rule["verbs"]}


def service(**spec):
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "peers", "labels": OURS}, "spec": spec}


def refusal(action):
    try:
        action()
    except ApiError as error:
        return str(error)
    return ""


@pytest.fixture
def operator(kube, release):
    operator = release.as_operator().within(kube.namespace)
    # A new policy takes a moment to come into force.
    eventually(lambda: refusal(lambda: operator.create(job("probe"), dryRun="All")))
    return operator


def test_these_are_all_its_rights_in_a_users_namespace(kube, operator):
    expected = {
        "sweepjobs": "get list watch patch delete",
        "sweeptrials": "list watch create patch delete",
        "sweeplogs": "get list create patch delete",
        "sweepjobs/status": "patch",
        "sweeptrials/status": "patch",
        "jobs": "get list watch create delete",
        "pods": "list watch patch delete",
        "pods/log": "get",
        "events": "list create",
        "services": "create",
        "persistentvolumeclaims": "get create",
        "rolebindings": "create",
        "clusterroles": "bind",
        "tokenreviews": "create",
    }

    beyond_anyones = rights(operator) - rights(kube.as_service_account())

    assert beyond_anyones == {(resource, verb) for resource, verbs in expected.items() for verb in verbs.split()}


def test_it_may_renew_only_its_own_lease(release):
    operator = release.as_operator()

    assert operator.can("update", "leases", "coordination.k8s.io", name="sweepjob")
    assert not operator.can("update", "leases", "coordination.k8s.io", name="other")
    assert not operator.within("kube-system").can("create", "leases", "coordination.k8s.io")


def test_it_manages_the_objects_of_sweeps(kube, operator):
    kube.create(pod("trial", labels=OURS))

    operator.create(job("trial", labels=OURS))
    operator.create(service(clusterIP="None"))
    operator.create(bind("reporter", "sweepjob-reporter", labels=OURS))
    operator.patch("Pod", "trial", {"spec": {"activeDeadlineSeconds": 1}})
    operator.delete("Pod", "trial")
    operator.delete("Job", "trial")

    assert not kube.exists("Pod", "trial")
    assert not kube.exists("Job", "trial")


def test_it_cannot_touch_other_objects(kube, operator):
    kube.create(pod("database"))
    kube.create(job("backup"))

    for action in (
        lambda: operator.patch("Pod", "database", {"metadata": {"labels": OURS}}),
        lambda: operator.delete("Pod", "database"),
        lambda: operator.delete("Job", "backup"),
        lambda: operator.create(job("unlabelled")),
        lambda: operator.create(bind("unlabelled", "sweepjob-reporter")),
    ):
        assert "only objects with the label sweepjob.dev/sweep-uid" in refusal(action)


def test_it_changes_only_the_metadata_of_sweeps_and_trials(kube, operator):
    kube.create(sweep())
    kube.create(trial())

    for kind, name in (("SweepJob", "sweep"), ("SweepTrial", "trial")):
        operator.patch(kind, name, {"metadata": {"annotations": {"a": "b"}}})
    for action in (
        lambda: operator.patch("SweepJob", "sweep", {"spec": {"suspend": True}}),
        lambda: operator.patch("SweepTrial", "trial", {"spec": {"stop": True}}),
        lambda: operator.delete("SweepTrial", "trial"),
    ):
        assert "may neither edit a spec nor delete a trial" in refusal(action)


def test_its_services_take_no_address(operator):
    for spec in ({"ports": [{"port": 80}]}, {"type": "ExternalName", "externalName": "example.com"}):
        with pytest.raises(ApiError, match="only headless Services"):
            operator.create(service(**spec))


def test_it_hands_out_only_the_reporter_role_and_only_within_a_namespace(operator):
    stranger = {"subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "default"}]}
    everyone = {"subjects": [{"kind": "Group", "name": "system:authenticated"}]}
    reporter = bind("binding", "sweepjob-reporter", labels=OURS)

    for binding in (bind("binding", "sweepjob", labels=OURS), reporter | stranger, reporter | everyone):
        with pytest.raises(ApiError, match="may bind only the reporter role"):
            operator.create(binding)
    with pytest.raises(ApiError, match="not currently held"):
        operator.create(bind("binding", "admin", labels=OURS))


@pytest.mark.parametrize("field", ["serviceAccountName", "serviceAccount"])
def test_no_trial_can_borrow_its_service_account(operator, release, field):
    borrower = job("trial", pod_spec(**{field: "sweepjob"}), labels=OURS)

    with pytest.raises(ApiError, match="may not run as the SweepJob operator's service account"):
        operator.within(release.kube.namespace).create(borrower, dryRun="All")
