import pytest

from tests.support.operator import OperatorProcess


@pytest.fixture(scope="module")
def operator(release, tmp_path_factory):
    with OperatorProcess(release, tmp_path_factory.mktemp("operator") / "log") as operator:
        operator.await_leadership()
        yield operator
