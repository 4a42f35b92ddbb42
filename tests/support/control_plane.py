"""etcd, an API server and a controller manager on loopback. They need no root, and several can run at once."""

import base64
import contextlib
import secrets
import subprocess

import requests

from tests.support.certificates import OlderAuthority, write_key
from tests.support.kube import ApiError, Kube, write_kubeconfig
from tests.support.ports import free_ports
from tests.support.prerequisites import tool
from tests.support.release import NAMESPACE, Release
from tests.support.waiting import eventually

_LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def installed_control_plane(folder, controller_qps=500):
    """A real API server and controller manager with the chart installed. The operator's pod never starts."""
    with ControlPlane(folder) as plane:
        admin = Kube(plane.kubeconfig, NAMESPACE)
        Release(admin).install({"image": {"repository": "localhost/sweepjob", "tag": "test"}})
        admin.kubectl("wait", "--for=condition=Established", "--all", "customresourcedefinitions")
        plane.start_controllers(controller_qps)
        yield plane


class ControlPlane:
    """There is no scheduler or kubelet: pods stay Pending until a test patches their status.

    Under the name `localhost`, the API server shows a certificate from `older_authority`.
    """

    def __init__(self, folder):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.port, self._etcd_port, self._etcd_peer_port = free_ports(3)
        self.etcd_url = f"http://{_LOOPBACK}:{self._etcd_port}"
        self._certificate = folder / "apiserver.crt"
        self._signing_key = folder / "service-accounts.key"
        self.older_authority = OlderAuthority(folder / "older-authority")
        self._token = secrets.token_hex()
        self._processes = {}

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for name in reversed(list(self._processes)):
            self._kill(name)

    def _start(self):
        write_key(self._signing_key)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        self._spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls=http://{_LOOPBACK}:{self._etcd_peer_port}",
            "--unsafe-no-fsync",
        )
        self.start_apiserver()

    def start_controllers(self, qps):
        """Call this after installing the CRDs: the garbage collector looks for new kinds only every 30 s."""
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self._certificate}",
            f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--kube-api-qps={qps}",
            f"--kube-api-burst={qps * 3 // 2}",
        )

    def start_apiserver(self):
        certificate, key = self.older_authority.issue("localhost")
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://{_LOOPBACK}:{self._etcd_port}",
            f"--bind-address={_LOOPBACK}",
            f"--advertise-address={_LOOPBACK}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder}",
            f"--tls-sni-cert-key={certificate},{key}:localhost",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        )
        eventually(self._is_ready, timeout=120)
        # After an outage, its watches would back off for up to a minute.
        if controllers := self._processes.get("kube-controller-manager"):
            self._kill("kube-controller-manager")
            self._spawn("kube-controller-manager", *controllers.args[1:])

    @property
    def apiserver_pid(self):
        return self._processes["kube-apiserver"].pid

    def stop_apiserver(self):
        self._kill("kube-apiserver")

    def _is_ready(self):
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"{name} exited:\n{(self.folder / f'{name}.log').read_text()[-2000:]}")
        try:
            authority = base64.b64encode(self._certificate.read_bytes()).decode()
            cluster = {"server": f"https://{_LOOPBACK}:{self.port}", "certificate-authority-data": authority}
            probe = write_kubeconfig(self.folder / "probe", cluster, {"token": self._token})
            Kube(probe).request("GET", "/readyz")
        except FileNotFoundError, ApiError, requests.RequestException:
            return False
        return probe.replace(self.kubeconfig)

    def _spawn(self, name, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen([tool(name), *arguments], stdout=log, stderr=log)

    def _kill(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()
