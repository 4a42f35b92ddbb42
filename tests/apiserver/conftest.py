import pytest

from tests.support.control_plane import ControlPlane
from tests.support.kube import Kube
from tests.support.release import NAMESPACE, Release


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """A real API server and controller manager with the chart installed. The operator's pod never starts."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        admin = Kube(plane.kubeconfig, NAMESPACE)
        Release(admin).install({"image": {"repository": "localhost/sweepjob", "tag": "test"}})
        admin.kubectl("wait", "--for=condition=Established", "--all", "customresourcedefinitions")
        plane.start_controllers()
        yield plane


@pytest.fixture(scope="session")
def admin(control_plane):
    return Kube(control_plane.kubeconfig)


@pytest.fixture(scope="session")
def release(admin):
    return Release(admin.within(NAMESPACE))


@pytest.fixture
def kube(admin):
    """An admin's client for a namespace of the test's own."""
    with admin.new_namespace() as kube:
        yield kube
