import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.clusters import LocalCluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_addoption(parser):
    group = parser.getgroup("sweepjob")
    group.addoption(
        "--reuse-cluster", action="store_true", help="use the running cluster's images and release as they are"
    )
    group.addoption("--kind", metavar="NAME", help="run tests/cluster on this kind cluster")


def pytest_configure(config):
    """Gives the run a folder that all its xdist workers share."""
    if hasattr(config, "workerinput"):
        config.run_folder = Path(config.workerinput["run_folder"])
        return
    config.run_folder = Path(tempfile.mkdtemp(prefix="sweepjob-tests-"))
    config.add_cleanup(lambda: _end_run(config.run_folder))


def pytest_configure_node(node):
    node.workerinput["run_folder"] = str(node.config.run_folder)


def _end_run(folder):
    if (folder / "started-cluster").exists():
        LocalCluster().down()
    shutil.rmtree(folder)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("alone") is not None)


def pytest_terminal_summary(terminalreporter):
    """Skipped tests are easy to overlook, so say why they did not run."""
    reasons = [report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", ())]
    for reason in dict.fromkeys(reasons):
        terminalreporter.write_line(f"NOT RUN ({reasons.count(reason)}): {reason}", yellow=True, bold=True)


@pytest.fixture(autouse=True, scope="session")
def _keep_away_from_the_users_cluster_and_sweeps(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path_factory.getbasetemp() / "no-kubeconfig"))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield
