"""In an image that has no shell and no sweepjob, but a PYTHONPATH and an ENTRYPOINT of its own."""

import base64

import pytest
import yaml

from sweepjob.api import names
from sweepjob.client.code import pack
from tests.support.sweeps import RUNS_OUT_OF_MEMORY, Watched, container, evict, grid
from tests.support.waiting import eventually

DOCKERFILE = """
ARG BASE_IMAGE=docker.io/library/python:3.15-slim
FROM ${BASE_IMAGE}
RUN mkdir /own && echo 'QUALITY = 0.75' >/own/model.py && rm /bin/sh /bin/dash /bin/bash
ENV PYTHONPATH=/own
ENTRYPOINT ["python", "-c"]
"""
RESTRICTED = {
    "runAsUser": 1234,
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
STDOUT = {"source": "stdout"}
# 290 MB over at least 18 s. The kubelet looks every 10 s for a log above 10 MiB, and then rotates it.
CHATTY = """
import sys, time
for step in range(120):
    sys.stdout.write("".join(f"batch {n} loss=0.{n} lr=0.001 {'x' * 60}\\n" for n in range(25_000)))
    print(f"accuracy={step}")
    time.sleep(0.15)
"""


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    folder, tag = tmp_path_factory.mktemp("image"), "localhost/foreign-trainer:test"
    (folder / "Dockerfile").write_text(DOCKERFILE)
    with cluster.lock("build"):
        cluster.load_image(tag, folder)
    return tag


@pytest.fixture
def start(kube, image):
    """Starts a sweep of one trial, under Pod Security's `restricted`."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": labels}})

    def start(script, *, by_entrypoint=False, trainer=None, others=(), trial=None, **spec):
        own = container("train", script, image=image, securityContext=RESTRICTED) | (trainer or {})
        if by_entrypoint:
            own["args"] = own.pop("command")[-1:]
        template = {"spec": {"containers": [own, *others]}}
        return Watched(kube, grid(trial={"template": template, **(trial or {})}, **spec))

    return start


def succeeded(sweep):
    sweep.await_end()
    return sweep.trial()


def test_log_joins_the_images_own_path(start):
    assert succeeded(start("import model, sweepjob; sweepjob.log(accuracy=model.QUALITY)"))["score"] == 0.75


def test_an_entrypoint_keeps_the_images_path_and_is_read_from_its_log(start):
    sweep = start("import model; print(f'accuracy={model.QUALITY}')", by_entrypoint=True, metrics=STDOUT)
    assert succeeded(sweep)["score"] == 0.75


def test_an_entrypoint_gets_log_through_the_templates_path(start):
    script, path = "import model, sweepjob; sweepjob.log(accuracy=1)", {"name": "PYTHONPATH", "value": "/own"}
    assert succeeded(start(script, by_entrypoint=True, trainer={"env": [path]}))["score"] == 1


def test_an_installed_sweepjob_is_not_hidden(kube):
    assert succeeded(Watched(kube, grid(script="import sweepjob.api.names; log(accuracy=1)")))["score"] == 1


def test_a_chatty_trainer_loses_no_report_to_the_logs_rotation(start):
    trial = succeeded(start(CHATTY, metrics=STDOUT))
    assert (trial["curve"]["values"], trial.get("warnings")) == (list(range(120)), None)


@pytest.mark.alone
def test_a_log_that_was_rotated_unread_is_named_with_the_fix(start, kube, cluster, release):
    script = """if True:
        import os, time
        print("accuracy=1")
        while not os.path.exists("/dev/shm/signal"):
            time.sleep(0.1)
        print("accuracy=2", ("\\n" + "x" * 999) * 12_000)
        while not os.path.exists("/dev/shm/end"):
            time.sleep(0.1)
    """
    sweep = start(script, by_entrypoint=True, metrics=STDOUT)
    sweep.await_trial(intervals=1)
    pod, values = sweep.await_pod(), release.values()
    release.uninstall()
    eventually(lambda: not release.pods())
    sweep.signal()
    eventually(lambda: "accuracy=1" not in kube.logs(pod, "train", limitBytes=20))
    kube.kubectl("exec", pod, "--", "touch", "/dev/shm/end", check=False)
    release.install(values)
    cluster.await_operator()
    assert "Give the trainer's container a command" in succeeded(sweep)["warnings"][0]


def test_a_captured_trainer_has_its_log_its_sigterm_and_its_exit_code(start, kube):
    script = """if True:
        import os, signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: print("got 2 right", file=sys.stderr))
        if os.environ["SWEEP_ATTEMPT"] == "1":
            print("got 1 right")
            time.sleep(300)
        print("got 3 right")
        sys.exit(7)
    """
    sweep = start(script, metrics=STDOUT | {"patterns": [r"got (\d+) right$"]})
    sweep.await_trial(intervals=1)
    pod = sweep.await_pod()
    assert kube.kubectl("logs", pod).stdout == "got 1 right\n"
    evict(kube, pod)
    sweep.await_trial(score=2)
    sweep.await_trial(phase="Failed", attempt=2, exitCode=7, score=3, logTail="got 3 right\n")


@pytest.mark.parametrize("source", ["push", "stdout"])
def test_a_command_that_cannot_start_is_named(start, source):
    sweep = start("", trainer={"command": ["sh", "train.sh"]}, metrics={"source": source})
    message = sweep.await_trial(phase="Failed", reason="StartError", exitCode=128)["message"]
    assert message == 'The trainer\'s command could not be started: cannot run "sh": No such file or directory'


def test_a_captured_trainers_oom_kill_is_named(start):
    script = 'print("accuracy=0.5")' + RUNS_OUT_OF_MEMORY
    sweep = start(script, trainer={"resources": {"limits": {"memory": "64Mi"}}}, metrics=STDOUT)
    sweep.await_trial(phase="Failed", reason="OOMKilled", exitCode=137, score=0.5)


def test_the_parameters_are_where_wandb_looks(start):
    value = {"lr": 1e-5, "name": "1e-5", "price": "$(HOME) $$ \N{EURO SIGN}\n"}
    script = "import os, sweepjob; print(open(os.environ['WANDB_SWEEP_PARAM_PATH']).read()); sweepjob.log(accuracy=1)"
    assert yaml.safe_load(succeeded(start(script, values=[value]))["logTail"]) == {"x": {"value": value}}


@pytest.mark.parametrize("limits", [{}, {"memory": "300Mi"}])
def test_shared_memory_holds_what_the_pod_may_use_and_is_the_same_for_its_containers(start, image, limits):
    script = """if True:
        import os, shutil, sweepjob, time
        with open("/dev/shm/batch", "wb") as batch:
            os.posix_fallocate(batch.fileno(), 0, 200 * 2**20)
        while not os.path.exists("/dev/shm/ready"):
            time.sleep(0.1)
        sweepjob.log(accuracy=shutil.disk_usage("/dev/shm").total / 2**20)
    """
    fields = {"image": image, "securityContext": RESTRICTED, "resources": {"limits": {"memory": "72Mi"}}}
    loader = container("loader", "open('/dev/shm/ready', 'w')", **fields)
    mebibytes = succeeded(start(script, trainer={"resources": {"limits": limits}}, others=[loader]))["score"]
    assert mebibytes == 300 + 72 + 128 if limits else mebibytes > 1000


def test_a_trainer_of_any_user_may_write_in_its_code(kube, image, tmp_path):
    (tmp_path / "package/data").mkdir(parents=True)
    (tmp_path / "package/data/cache").write_text("old")
    (tmp_path / "cache").symlink_to("package/data/cache")
    (tmp_path / "train").write_text(
        "#!/usr/local/bin/python\nimport os, sweepjob\n"
        "for path in ('new', 'package/new', 'package/data/new', 'cache', 'train'): open(path, 'a').write('#')\n"
        "os.rename('package/data', 'package/moved')\n"
        "sweepjob.log(accuracy=os.getuid())\n"
    )
    (tmp_path / "train").chmod(0o700)
    archive = {names.CODE_ARCHIVE_KEY: base64.b64encode(pack(tmp_path)).decode()}
    kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "binaryData": archive})
    # The image's user is root, which without capabilities is held to the permissions like any other.
    trainer = {"image": image, "command": ["./train"], "securityContext": {"capabilities": {"drop": ["ALL"]}}}
    assert succeeded(Watched(kube, grid(trainer=trainer, trial={"code": {"configMapName": "code"}})))["score"] == 0
