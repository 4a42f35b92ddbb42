"""Gives a trainer what its image lacks: `sweepjob.log`, its code, its W&B parameters and shared memory."""

import posixpath

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.spec import SweepSpec
from sweepjob.kube.pod.sidecar import TOOLS_VOLUME, SidecarSettings, helper_container, is_captured
from sweepjob.kube.pod.sidecar_access import add_volume
from sweepjob.launch import wandb_config
from sweepjob.launch.launcher import escape
from sweepjob.sidecar.config import CAPTURE_PIPE, PYTHON_FOLDER, STARTER, TOOLS_FOLDER

WANDB_ANNOTATION = f"{names.GROUP}/wandb-config"

_PREPARE_CONTAINER = "sweepjob-prepare"
_CODE_DIR = "/sweepjob/code"
_ARCHIVE_DIR = "/sweepjob/archive"
_WANDB_DIR = "/sweepjob/wandb"
_SHARED_MEMORY_DIR = "/dev/shm"
_PYTHON_DIR = f"{TOOLS_FOLDER}/{PYTHON_FOLDER}"
_DEFAULT_MESSAGE_FILE = "/dev/termination-log"


def add_shared_memory(pod: Json, trainer: Json) -> None:
    """The runtime's own has 64 MB. The kubelet sizes this one to the pod's memory limit, or else to the node."""
    if pod.get("hostIPC") or _has_shared_memory(trainer):
        return
    volume = add_volume(pod, "sweepjob-shm", emptyDir={"medium": "Memory"})
    # A pod's containers share one, and may rely on that.
    for container in (*pod.get("initContainers", ()), *pod["containers"]):
        if not _has_shared_memory(container):
            container.setdefault("volumeMounts", []).append({"name": volume, "mountPath": _SHARED_MEMORY_DIR})


def _has_shared_memory(container: Json) -> bool:
    folders = {
        posixpath.normpath(posixpath.join("/", mount["mountPath"])) for mount in container.get("volumeMounts", ())
    }
    return not folders.isdisjoint({"/dev", _SHARED_MEMORY_DIR})


def add_wandb_config(pod: Json, trainer: Json) -> None:
    """The kubelet writes the file from the pod's `WANDB_ANNOTATION`."""
    file = {"path": wandb_config.FILE_NAME, "fieldRef": {"fieldPath": f"metadata.annotations['{WANDB_ANNOTATION}']"}}
    volume = add_volume(pod, "sweepjob-wandb", downwardAPI={"items": [file]})
    trainer["volumeMounts"].append({"name": volume, "mountPath": _WANDB_DIR, "readOnly": True})
    if all(variable["name"] != wandb_config.VARIABLE for variable in trainer["env"]):
        trainer["env"].insert(0, {"name": wandb_config.VARIABLE, "value": f"{_WANDB_DIR}/{wandb_config.FILE_NAME}"})


def add_tools_and_code(
    pod: Json, trainer: Json, spec: SweepSpec, settings: SidecarSettings, *, copies_runtime: bool = False
) -> None:
    """One init container lays out both, as each more would keep the GPU idle for longer."""
    command = ["python", "-I", "-m", "sweepjob.sidecar.prepare", TOOLS_FOLDER]
    tools = {"name": add_volume(pod, TOOLS_VOLUME, emptyDir={}), "mountPath": TOOLS_FOLDER}
    mounts = [tools]
    trainer["volumeMounts"].append(dict(tools))
    pipe = CAPTURE_PIPE if is_captured(spec, trainer) else ""
    if spec.workers:
        command.append("--worker")
    elif pipe:
        command += ["--pipe", pipe]
    if copies_runtime:
        command.append("--courier")
    if spec.trial.code:
        archive = add_volume(pod, "sweepjob-archive", configMap={"name": spec.trial.code.config_map_name})
        code = {"name": add_volume(pod, "sweepjob-code", emptyDir={}), "mountPath": _CODE_DIR}
        command += ["--code", f"{_ARCHIVE_DIR}/{names.CODE_ARCHIVE_KEY}", _CODE_DIR]
        mounts += [{"name": archive, "mountPath": _ARCHIVE_DIR}, code]
        trainer["volumeMounts"].append(code)
        trainer["workingDir"] = _CODE_DIR
    prepare = helper_container(_PREPARE_CONTAINER, command, pod, trainer, settings)
    pod.setdefault("initContainers", []).insert(0, prepare | {"volumeMounts": mounts})
    if not spec.workers:
        _lead_to_tools(trainer, pipe)


def _lead_to_tools(trainer: Json, pipe: str) -> None:
    if trainer.get("command"):
        message_file = escape(trainer.get("terminationMessagePath") or _DEFAULT_MESSAGE_FILE)
        trainer["command"][:0] = [f"{TOOLS_FOLDER}/{STARTER}", _PYTHON_DIR, message_file, pipe]
    else:
        _extend_declared_python_path(trainer)


def _extend_declared_python_path(trainer: Json) -> None:
    """An ENTRYPOINT is unknown here, and so is the image's PYTHONPATH. Only one that the template sets can grow."""
    declared = {variable["name"]: variable for variable in trainer["env"]}.get("PYTHONPATH")
    if declared and "valueFrom" in declared:
        trainer["env"].append({"name": "PYTHONPATH", "value": f"$(PYTHONPATH):{_PYTHON_DIR}"})
    elif declared:
        declared["value"] = ":".join(filter(None, [declared.get("value"), _PYTHON_DIR]))
