import asyncio
import shutil
import socket
import ssl
import subprocess
import sys

import pytest
from websocket import WebSocketBadStatusException

from sweepjob.api import names
from sweepjob.client.connection import Connection
from sweepjob.client.scope import Scope
from sweepjob.errors import SweepError, UnreachableError
from sweepjob.kube.cluster.server import ApiError, ApiServer
from sweepjob.metrics.batch import Batch
from sweepjob.metrics.report import Report
from sweepjob.metrics.tls import client_context
from sweepjob.sidecar.channels import AnnotationChannel, DeliveryError
from sweepjob.sidecar.config import CA_FILE, TOKEN_FILE
from tests.support import manifests
from tests.support.certificates import OlderAuthority
from tests.support.kube import unique, write_kubeconfig
from tests.support.operator import OperatorProcess, StandIn
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually

REFUSED = "certificate verify failed"
KOPF_ALONE = """
import asyncio, logging
from sweepjob.kube.cluster.watches import watch
from sweepjob.kube.kinds import KIND
logging.basicConfig(level=logging.ERROR)
asyncio.run(watch([], KIND.resource, print))
"""


@pytest.fixture
def right(control_plane):
    return control_plane.older_authority.path


@pytest.fixture
def wrong(tmp_path):
    return OlderAuthority(tmp_path / "another-cluster").path


@pytest.fixture
def kubeconfig(control_plane, release, tmp_path):
    """Writes one with the operator's rights, which trusts that authority."""

    def write(authority, **options):
        cluster = {"server": f"https://localhost:{control_plane.port}", "certificate-authority": str(authority)}
        token = release.kube.token(release.name)
        return str(write_kubeconfig(tmp_path / unique("kubeconfig"), cluster | options, {"token": token}))

    return write


def shake_hands(control_plane, context, name="localhost"):
    with socket.create_connection(("127.0.0.1", control_plane.port)) as plain:
        context.wrap_socket(plain, server_hostname=name).close()


def test_python_refuses_such_an_authority_by_default(control_plane, right):
    with pytest.raises(ssl.SSLCertVerificationError, match="Key Identifier"):
        shake_hands(control_plane, ssl.create_default_context(cafile=right))

    shake_hands(control_plane, client_context(right))


def test_the_servers_name_is_still_checked(control_plane):
    with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
        shake_hands(control_plane, client_context(control_plane.folder / "apiserver.crt"), "another.test")


def test_the_operator_runs_a_sweep(kube, release, kubeconfig, right, tmp_path):
    with OperatorProcess(release, tmp_path / "log", KUBECONFIG=kubeconfig(right)) as operator:
        operator.await_leadership()
        sweep = Watched(kube, grid([1]))
        StandIn(sweep, operator).start().finish(0.5)

        assert sweep.await_end()["bestTrial"]["score"] == 0.5
    assert REFUSED not in operator.log_path.read_text()


def test_the_operators_calls_refuse_another_authority(kubeconfig, wrong, monkeypatch):
    async def call():
        async with ApiServer.connect() as api:
            await api.get("/version")

    monkeypatch.setenv("KUBECONFIG", kubeconfig(wrong))
    with pytest.raises(ApiError, match=REFUSED):
        asyncio.run(call())


def test_the_operators_watches_refuse_another_authority(kube, kubeconfig, wrong, tmp_path):
    log, environment = tmp_path / "log", kube.environment | {"KUBECONFIG": kubeconfig(wrong)}
    with (
        log.open("w") as file,
        subprocess.Popen([sys.executable, "-c", KOPF_ALONE], env=environment, stderr=file) as kopf,
    ):
        try:
            eventually(lambda: REFUSED in log.read_text(), timeout=90)
        finally:
            kopf.kill()


def test_the_client_calls_and_executes(kubeconfig, right):
    connection = Connection(Scope(kubeconfig=kubeconfig(right)))

    assert connection.request("GET", "/version")["major"] == "1"
    with pytest.raises(WebSocketBadStatusException, match="pods/exec"):
        connection.execute("pod", "container", ["true"], has_input=False)


def test_the_client_refuses_another_authority(kubeconfig, wrong):
    connection = Connection(Scope(kubeconfig=kubeconfig(wrong)))

    with pytest.raises(UnreachableError, match=REFUSED):
        connection.request("GET", "/version")
    with pytest.raises(ssl.SSLCertVerificationError):
        connection.execute("pod", "container", ["true"], has_input=False)


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_the_client_skips_the_check_if_the_kubeconfig_says_so(kubeconfig, wrong):
    connection = Connection(Scope(kubeconfig=kubeconfig(wrong, **{"insecure-skip-tls-verify": True})))

    assert connection.request("GET", "/version")["major"] == "1"


def test_the_client_names_an_authority_that_is_no_certificate(kubeconfig, tmp_path):
    (tmp_path / "ca.crt").write_text("not a certificate")

    with pytest.raises(SweepError, match="certificate authority cannot be read"):
        Connection(Scope(kubeconfig=kubeconfig(tmp_path / "ca.crt")))


def test_the_sidecar_annotates_its_pod_only_under_the_right_authority(control_plane, kube, right, wrong, tmp_path):
    def send(authority):
        shutil.copy(authority, tmp_path / CA_FILE)
        AnnotationChannel("localhost", control_plane.port, kube.namespace, "trial", tmp_path).send(batch)

    kube.create(manifests.pod("trial"))
    kube.kubectl(
        "create", "rolebinding", "edit", "--clusterrole=cluster-admin", f"--serviceaccount={kube.namespace}:default"
    )
    eventually(lambda: kube.as_service_account().can("patch", "pods"))
    (tmp_path / TOKEN_FILE).write_text(kube.token())
    batch = Batch(0, [Report({"accuracy": 0.5})], False)

    with pytest.raises(DeliveryError, match=REFUSED):
        send(wrong)
    send(right)

    assert kube.get("Pod", "trial")["metadata"]["annotations"][names.REPORTS_ANNOTATION] == batch.encode()
