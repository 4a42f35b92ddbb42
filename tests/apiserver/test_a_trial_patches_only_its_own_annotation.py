"""The annotation channel gives trials `patch` on pods. An admission policy takes nearly all of it back."""

import pytest

from sweepjob.api.names import REPORTS_ANNOTATION, STORED_ANNOTATION
from tests.support.kube import ApiError
from tests.support.manifests import bind, pod
from tests.support.waiting import eventually

REPORT = {"metadata": {"annotations": {REPORTS_ANNOTATION: "1"}}}
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": "1"}


def grant(kube, verb, service_account="default"):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]
    kube.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": verb}, "rules": rules}
    )
    kube.create(bind(verb, verb, service_account, kind="Role"))


def is_refused(client, name):
    try:
        client.patch("Pod", name, REPORT, dryRun="All")
    except ApiError as error:
        return "only its own pod" in str(error)
    return False


@pytest.fixture
def trial(kube):
    """A client with the token that the pod `own` would have."""
    kube.create(pod("own", labels={"team": "vision"}, annotations={"note": "kept"}, finalizers=["example.com/kept"]))
    kube.create(pod("other"))
    kube.create(bind("reporter", "sweepjob-reporter"))
    trial = kube.as_service_account(pod="own")
    eventually(lambda: is_refused(trial, "other"))
    yield trial
    kube.patch("Pod", "own", {"metadata": {"finalizers": None}})


def test_it_can_set_change_and_remove_its_reports(trial):
    for value in ("first", "second", None):
        patched = trial.patch("Pod", "own", {"metadata": {"annotations": {REPORTS_ANNOTATION: value}}})

        assert patched["metadata"]["annotations"].get(REPORTS_ANNOTATION) == value


def test_a_pod_with_no_annotations_or_labels_can_report(kube, trial):
    patched = kube.as_service_account(pod="other").patch("Pod", "other", REPORT)

    assert patched["metadata"]["annotations"] == {REPORTS_ANNOTATION: "1"}


def test_it_can_change_nothing_else_on_its_pod(trial):
    edits = [
        {"metadata": {"annotations": {STORED_ANNOTATION: "9"}}},
        {"metadata": {"annotations": {REPORTS_ANNOTATION: "1", "note": "changed"}}},
        {"metadata": {"annotations": {"note": None}}},
        {"metadata": {"annotations": None}},
        {"metadata": {"labels": {"team": "speech"}}},
        {"metadata": {"labels": None}},
        {"metadata": {"finalizers": ["example.com/added"]}},
        {"metadata": {"$deleteFromPrimitiveList/finalizers": ["example.com/kept"]}},
        {"metadata": {"generateName": "other-"}},
        {"spec": {"containers": [{"name": "train", "image": "other"}]}},
        {"spec": {"activeDeadlineSeconds": 1}},
    ]
    for edit in edits:
        for dry_run in (None, "All"):
            with pytest.raises(ApiError, match="may change only the annotation"):
                trial.patch("Pod", "own", edit, how="strategic", dryRun=dry_run)


def test_it_cannot_give_its_pod_an_owner_even_with_the_right_to_delete_pods(kube, trial):
    grant(kube, "delete")
    eventually(lambda: trial.can("delete", "pods"))

    with pytest.raises(ApiError, match="may change only the annotation"):
        trial.patch("Pod", "own", {"metadata": {"ownerReferences": [OWNER]}})


def test_it_can_neither_write_to_another_pod_nor_read_it_by_an_empty_patch(trial):
    for body, how in ((REPORT, "merge"), ({}, "merge"), ([], "json"), (pod("other"), "apply")):
        for dry_run in (None, "All"):
            with pytest.raises(ApiError, match="only its own pod"):
                trial.patch("Pod", "other", body, how=how, dryRun=dry_run, fieldManager="trial")


def test_it_reaches_no_subresource_and_creates_no_pod(trial):
    for subresource in ("status", "ephemeralcontainers", "resize"):
        with pytest.raises(ApiError, match=f'cannot patch resource "pods/{subresource}"'):
            trial.patch("Pod", "own", REPORT, subresource)
    with pytest.raises(ApiError) as refusal:
        trial.apply(pod("new"))
    assert refusal.value.status == 403


def test_a_token_that_is_bound_to_no_pod_patches_none(kube, trial):
    assert is_refused(kube.as_service_account(), "own")


def test_an_account_that_may_update_pods_anyway_keeps_that_right(kube, trial):
    grant(kube, "update")

    eventually(lambda: not is_refused(trial, "other"))
    assert trial.patch("Pod", "other", {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"] == {"a": "b"}


def test_accounts_without_the_role_are_left_alone(kube, trial):
    kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "controller"}})
    grant(kube, "patch", "controller")
    controller = kube.as_service_account("controller")
    eventually(lambda: controller.can("patch", "pods"))

    assert controller.patch("Pod", "other", {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"] == {"a": "b"}
