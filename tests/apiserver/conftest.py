import pytest

from tests.support.control_plane import installed_control_plane
from tests.support.kube import Kube
from tests.support.release import NAMESPACE, Release


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with installed_control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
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
