import pytest

from tests.support.clusters import KindCluster, LocalCluster
from tests.support.prerequisites import unavailable


@pytest.fixture(scope="session")
def cluster(pytestconfig):
    """A cluster with a kubelet, four GPUs and the operator. One that was running already is left running."""
    kind = pytestconfig.getoption("kind")
    cluster = KindCluster(kind) if kind else LocalCluster()
    if not kind and (obstacle := cluster.obstacle()):
        unavailable(f"the full cluster cannot start here: {obstacle}. With Docker and kind, run `make test KIND=NAME`")
    if not pytestconfig.getoption("reuse_cluster"):
        with cluster.lock("set-up"):
            _set_up_once(cluster, pytestconfig.run_folder)
    return cluster


def _set_up_once(cluster, run_folder):
    """The first xdist worker to get here does the work for all."""
    if (run_folder / "deployed").exists():
        return
    assert not (run_folder / "tried").exists(), "another worker failed to set up the cluster"
    (run_folder / "tried").touch()
    if isinstance(cluster, LocalCluster) and not cluster.is_up():
        (run_folder / "started-cluster").touch()
        cluster.up()
    cluster.deploy()
    (run_folder / "deployed").touch()


@pytest.fixture(scope="session")
def admin(cluster):
    return cluster.admin


@pytest.fixture(scope="session")
def release(cluster):
    return cluster.release


@pytest.fixture(autouse=True)
def _turn(cluster, request):
    """A test that is marked `alone` has the cluster to itself, and may leave the release in any state."""
    alone = request.node.get_closest_marker("alone") is not None
    with cluster.turn(alone=alone):
        values = cluster.release.values() if alone else None
        yield
        if alone:
            cluster.release.install(values)
            cluster.await_operator()


@pytest.fixture
def kube(admin, _turn):
    """An admin's client for a namespace of the test's own."""
    with admin.new_namespace() as kube:
        yield kube
        # The next test may need the GPUs that these pods hold.
        for kind in ("SweepJob", "Job", "Pod"):
            kube.delete_all(kind, gracePeriodSeconds=0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Shows the state of the cluster with each failure."""
    report = yield
    if report.failed and call.when == "call" and (kube := item.funcargs.get("kube")):
        objects = kube.kubectl("get", "sweepjobs,sweeptrials,jobs,pods,events", "--output=wide", check=False)
        report.sections += [("namespace", objects.stdout), ("operator", item.funcargs["cluster"].operator_log())]
    return report
