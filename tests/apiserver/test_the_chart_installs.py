import json

import pytest
import yaml

from hack.paths import CHART
from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube
from tests.support.manifests import bind
from tests.support.operator import OperatorProcess, StandIn
from tests.support.release import NAMESPACE, Release
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

IMAGE = {"image": {"repository": "example.com/sweepjob", "tag": "1"}}


def render(admin, values, *options):
    return admin.helm("template", "tuning", CHART, "--values=-", *options, input=json.dumps(values), check=False)


def rendered(admin, values):
    result = render(admin, IMAGE | values)
    assert result.returncode == 0, result.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(result.stdout) if each}


@pytest.fixture
def second(kube):
    """Installs another release beside the usual one, which provides the CRDs."""
    release = Release(kube, kube.namespace)

    def install(**values):
        release.install(IMAGE | {"crds": {"install": False}, "fullnameOverride": release.name} | values)
        return release

    yield install
    release.uninstall()


def test_the_operators_pod_meets_the_restricted_profile(release):
    (pod,) = eventually(release.pods)

    assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_every_option_gives_objects_that_the_api_server_accepts(kube, second):
    release = second(
        replicas=2,
        imagePullSecrets=[{"name": "registry"}],
        networkPolicy={"enabled": True, "metricsFrom": [{"namespaceSelector": {}}]},
        podDisruptionBudget={"enabled": True},
        serviceAccount={"annotations": {"team": "ml"}},
        podLabels={"team": "ml"},
        podAnnotations={"team": "ml"},
        nodeSelector={"pool": "system"},
        tolerations=[{"key": "system", "operator": "Exists"}],
        affinity={"nodeAffinity": {}},
        env=[{"name": "TZ", "value": "UTC"}],
        log={"format": "text", "level": "debug"},
    )

    eventually(lambda: len(release.pods()) == 2)
    environment = release.operator_environment()
    assert release.pods()[0]["spec"]["nodeSelector"] == {"pool": "system"}
    assert kube.exists("NetworkPolicy", release.name)
    assert kube.exists("PodDisruptionBudget", release.name)
    assert environment["SWEEPJOB_SIDECAR_PULL_SECRETS"] == '["registry"]'
    assert environment["SWEEPJOB_REPORTS_URL"] == f"http://{release.name}.{kube.namespace}.svc:8080"


def test_it_can_be_confined_to_listed_namespaces(admin, second):
    with admin.new_namespace() as listed:
        release = second(watchNamespaces=[listed.namespace], networkPolicy={"enabled": True})
        operator = release.as_operator()

        eventually(lambda: operator.within(listed.namespace).can("create", "jobs", "batch"))
        for namespace in (release.kube.namespace, "default", ""):
            assert not operator.within(namespace).can("list", "pods")
        assert json.loads(release.operator_environment()["SWEEPJOB_WATCH_NAMESPACES"]) == [listed.namespace]


def test_without_the_annotation_channel_the_operator_binds_no_role(kube, second):
    release = second(annotationChannel={"enabled": False})

    eventually(lambda: release.as_operator().can("create", "jobs", "batch"))
    assert not release.as_operator().can("create", "rolebindings", "rbac.authorization.k8s.io")
    assert not kube.exists("ClusterRole", f"{release.name}-reporter")
    assert "SWEEPJOB_REPORTER_ROLE" not in release.operator_environment()


def test_user_roles_are_opt_in_and_never_write_results(kube, second):
    assert not kube.exists("ClusterRole", "sweepjob-viewer")
    release = second(userRoles={"enabled": True, "aggregate": True})
    user = kube.as_service_account()

    kube.create(bind("viewer", f"{release.name}-viewer"))
    eventually(lambda: user.can("list", "sweeptrials", "sweepjob.dev"))
    assert user.can("get", "sweeplogs", "sweepjob.dev")
    assert not user.can("create", "sweepjobs", "sweepjob.dev")

    kube.create(bind("editor", "edit"))
    eventually(lambda: user.can("create", "sweepjobs", "sweepjob.dev"))
    assert user.can("patch", "sweeptrials", "sweepjob.dev")
    assert not user.can("patch", "sweeptrials/status", "sweepjob.dev")
    assert not user.can("patch", "sweepjobs/status", "sweepjob.dev")


@pytest.fixture(scope="module")
def spare(tmp_path_factory):
    """A control plane whose release can be uninstalled."""
    with installed_control_plane(tmp_path_factory.mktemp("spare")) as plane:
        yield Kube(plane.kubeconfig, NAMESPACE)


def test_upgrading_the_packaged_chart_renews_the_crds(spare, tmp_path):
    crd = ("CustomResourceDefinition", "sweepjobs.sweepjob.dev")
    spare.helm("package", CHART, "--destination", tmp_path)
    spare.patch(*crd, {"spec": {"names": {"shortNames": ["outdated"]}}})

    Release(spare, chart=next(tmp_path.glob("*.tgz"))).install(IMAGE)

    assert "sweep" in spare.get(*crd)["spec"]["names"]["shortNames"]


def test_uninstalling_keeps_a_running_sweep_for_a_release_in_another_namespace(spare, tmp_path):
    old, new = Release(spare), Release(spare.within("elsewhere"))
    with spare.new_namespace() as kube:
        with OperatorProcess(old, tmp_path / "old") as operator:
            running = Watched(kube, grid([1, 2], limits={"maxConcurrentTrials": 1}))
            trainer = StandIn(running, operator).start()
            trainer.report(0.1)
            running.await_trial(0, phase="Running")
        with pytest.raises(AssertionError, match="still installed in the namespace sweepjob-system: uninstall it"):
            new.install(IMAGE, "--take-ownership")

        old.uninstall()
        assert not spare.exists("Deployment", old.name)
        new.install(IMAGE, "--take-ownership")

        new.install(IMAGE)
        with OperatorProcess(new, tmp_path / "new") as trainer.operator:
            trainer.finish(0.2)
            second = StandIn(running, trainer.operator, 1).start()
            assert "sweepjob.elsewhere.svc" in json.dumps(kube.get("Pod", second.name))
            second.finish(0.3)
            running.await_end()
        assert (running.trial(0)["attempt"], running.trial(0)["curve"]["values"]) == (1, [0.1, 0.2])


def test_the_service_monitor_scrapes_the_services_metrics_port(admin):
    objects = rendered(admin, {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}})
    monitor, service = objects["ServiceMonitor", "tuning-sweepjob"], objects["Service", "tuning-sweepjob"]

    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


@pytest.mark.parametrize(
    ("image", "reference"),
    [({}, "r:0.1.0"), ({"tag": 20270102}, "r:20270102"), ({"digest": "sha256:" + "0" * 64}, "r@sha256:" + "0" * 64)],
)
def test_operator_and_sidecar_share_one_image(admin, image, reference):
    deployment = rendered(admin, {"image": {"repository": "r"} | image})["Deployment", "tuning-sweepjob"]
    (container,) = deployment["spec"]["template"]["spec"]["containers"]

    assert container["image"] == reference
    assert {"name": "SWEEPJOB_SIDECAR_IMAGE", "value": reference} in container["env"]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({}, (), "build the Dockerfile, push it, and set image.repository"),
        (IMAGE | {"replicaCount": 2}, (), "replicaCount"),
        (IMAGE | {"log": {"format": "xml"}}, (), "/log/format"),
        (IMAGE, ("--kube-version=1.31.9",), "requires kubeVersion: >=1.32.0-0"),
    ],
)
def test_bad_values_are_refused_by_name(admin, values, options, message):
    assert message in render(admin, values, *options).stderr
