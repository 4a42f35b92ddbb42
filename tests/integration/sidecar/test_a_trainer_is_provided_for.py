import io
import tarfile

import pytest
import yaml

from sweepjob.kube.pod import provisions
from sweepjob.kube.pod.sidecar import SidecarSettings
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.sidecar.prepare import unpack_code
from tests.support import local_sweeps, manifests

OURS = "/sweepjob/tools/python"


def with_tools(**trainer):
    trainer = {"name": "train", "env": [], "volumeMounts": []} | trainer
    spec = parse_sweep(manifests.sweep(metrics={"source": "stdout"})).spec
    provisions.add_tools_and_code({"containers": [trainer]}, trainer, spec, SidecarSettings("image", "Never", {}, ""))
    return trainer


@pytest.mark.parametrize(
    ("declared", "values"),
    [
        ([], []),
        ([{"value": "/app"}], [f"/app:{OURS}"]),
        ([{"value": ""}], [OURS]),
        ([{"valueFrom": {}}], [None, f"$(PYTHONPATH):{OURS}"]),
    ],
)
def test_without_a_command_only_the_templates_own_path_grows(declared, values):
    trainer = with_tools(env=[{"name": "PYTHONPATH"} | variable for variable in declared])
    assert ([variable.get("value") for variable in trainer["env"]], "command" in trainer) == (values, False)


def test_a_trainer_keeps_its_terminal_and_its_message_file():
    trainer = with_tools(command=["train"], tty=True, terminationMessagePath="/tmp/why")
    assert trainer["command"][1:] == [OURS, "/tmp/why", "", "train"]


@pytest.mark.parametrize(
    ("pod", "folder"), [({"hostIPC": True}, "/data"), ({}, "/dev/shm"), ({}, "/dev/shm/"), ({}, "/dev")]
)
def test_a_templates_own_shared_memory_stays(pod, folder):
    trainer = {"volumeMounts": [{"name": "own", "mountPath": folder}]}
    provisions.add_shared_memory(pod := pod | {"containers": [trainer]}, trainer)
    assert (len(trainer["volumeMounts"]), "volumes" in pod) == (1, False)


def test_code_cannot_be_unpacked_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "code.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(tarfile.OutsideDestinationError):
        unpack_code(tmp_path / "code.tar", tmp_path / "code")


def test_a_local_trial_finds_its_parameters_as_wandb_reads_them(tmp_path):
    value = {"lr": 1e-5, "name": "1e-5", "on": "no", "layers": [1, None], "price": "$(HOME) $$"}
    script = f'cp "$WANDB_SWEEP_PARAM_PATH" {tmp_path}/seen; report 1'
    local_sweeps.run(local_sweeps.manifest(script, [value], trial={"arguments": "none"}), tmp_path)
    assert yaml.safe_load((tmp_path / "seen").read_text()) == {"x": {"value": value}}
