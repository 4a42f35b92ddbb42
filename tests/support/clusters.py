"""The two kinds of full cluster that the tests run on: the project's own, and kind."""

import contextlib
import fcntl
import os
import tempfile
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

from hack.paths import ROOT
from tests.support.kube import Kube
from tests.support.prerequisites import run
from tests.support.release import NAMESPACE, Release

GPUS = 4
IMAGE_REPOSITORY = "localhost/sweepjob"
DIGITS_IMAGE = "localhost/sweepjob-digits:test"


class Cluster(ABC):
    def __init__(self, name):
        self._folder = Path(tempfile.gettempdir()) / f"sweepjob-{name}-{os.getuid()}"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    @abstractmethod
    def kubeconfig(self):
        """The path of an admin's kubeconfig for this cluster alone."""

    @abstractmethod
    def load_image(self, tag, folder):
        """Builds a folder's Dockerfile, makes the image available to pods and returns its id."""

    @cached_property
    def admin(self):
        return Kube(self.kubeconfig())

    @property
    def release(self):
        return Release(self.admin.within(NAMESPACE))

    def deploy(self):
        """Brings the images and the release up to date with the source."""
        with self.lock("build"):
            image_id = self.load_image(f"{IMAGE_REPOSITORY}:test", ROOT)
            self.load_image(DIGITS_IMAGE, ROOT / "examples" / "digits")
        values = {
            "image": {"repository": IMAGE_REPOSITORY, "tag": "test", "pullPolicy": "Never"},
            # The tag stays the same, so this is what replaces the operator's pod after a rebuild.
            "podAnnotations": {"sweepjob.dev/image-id": image_id},
        }
        with self.turn(alone=True):
            node = self.admin.list("Node")[-1]["metadata"]["name"]
            self.admin.patch("Node", node, {"status": {"capacity": {"nvidia.com/gpu": str(GPUS)}}}, "status")
            self.release.install(values)
            self.await_operator()

    def await_operator(self):
        status = self.release.kube.kubectl("rollout", "status", "deployment/sweepjob", "--timeout=120s", check=False)
        assert status.returncode == 0, f"the operator is not ready:\n{status.stderr}{self.operator_log()}"

    def operator_log(self):
        selector = f"--selector=app.kubernetes.io/instance={self.release.name}"
        return self.release.kube.kubectl("logs", selector, "--tail=60", "--prefix", check=False).stdout

    @contextlib.contextmanager
    def turn(self, *, alone):
        """Shares the cluster among processes. While one waits to be alone, no other gets a new turn."""
        with contextlib.ExitStack() as held:
            with self.lock("queue"):
                held.enter_context(self.lock("use", fcntl.LOCK_EX if alone else fcntl.LOCK_SH))
            yield

    @contextlib.contextmanager
    def lock(self, name, mode=fcntl.LOCK_EX):
        with (self._folder / f"{name}.lock").open("w") as file:
            fcntl.flock(file, mode)
            yield


class LocalCluster(Cluster):
    """The one that `hack/cluster` starts."""

    def __init__(self):
        super().__init__("local")

    def obstacle(self):
        """Why it cannot run on this machine, if so."""
        check = self._script("check", check=False)
        return (check.stderr.strip() or "hack/cluster check failed") if check.returncode else None

    def is_up(self):
        return self._script("kubeconfig", check=False).returncode == 0

    def up(self):
        self._script("up")

    def down(self):
        self._script("down")

    def kubeconfig(self):
        return self._script("kubeconfig").stdout.strip()

    def load_image(self, tag, folder):
        return self._script("image", tag, folder).stdout.strip()

    def run(self, *command, **options):
        """Runs a command on the node's network, where pods and Services are in reach."""
        return self._script("run", *command, **options)

    def _script(self, *arguments, **options):
        return run(ROOT / "hack" / "cluster", *arguments, **options)


class KindCluster(Cluster):
    """One that the user made with `kind create cluster --name NAME`."""

    def __init__(self, name):
        super().__init__(f"kind-{name}")
        self._name = name

    def kubeconfig(self):
        path = self._folder / f"kubeconfig-{os.getpid()}"
        path.write_text(run("kind", "get", "kubeconfig", "--name", self._name).stdout)
        return path

    def load_image(self, tag, folder):
        image_id = run("docker", "build", "--quiet", "--tag", tag, folder).stdout.strip()
        run("kind", "load", "docker-image", tag, "--name", self._name)
        return image_id
