"""Shows the sidecar the parts of a trainer's template that its metrics source needs."""

import posixpath
import re
from typing import Any

from sweepjob.api.spec import SweepSpec
from sweepjob.errors import ManifestError
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import PodAccess
from sweepjob.sidecar.config import TRAINER_PREFIX
from sweepjob.values.plain import only

Object = dict[str, Any]

_EVENTS_VOLUME = "sweepjob-events"
_EVENTS_MOUNT = "/sweepjob/events"
_REFERENCE = re.compile(r"\$\$|\$\(([^)]+)\)")


def share_folder(
    pod: Object, trainer: Object, sidecar: Object, collector: CollectorSettings, spec: SweepSpec, output_folder: str
) -> CollectorSettings:
    """Lets the sidecar see the source's folder where the trainer does."""
    folder = posixpath.normpath(posixpath.join(trainer.get("workingDir", ""), collector.folder(output_folder)))
    if not folder.startswith("/"):
        raise _path_error(f"{folder!r} is relative: write it in full, or set the container's workingDir")
    mount = _mount_holding(trainer, folder)
    if mount is None:
        if f"{trainer.get('workingDir', '/')}/".replace("//", "/").startswith(f"{folder.rstrip('/')}/"):
            raise _path_error(
                f"a volume at {folder} would hide the script: name the folder that holds only event files"
            )
        mount = {"name": _EVENTS_VOLUME, "mountPath": folder}
        trainer.setdefault("volumeMounts", []).append(mount)
        add_volume(pod, _EVENTS_VOLUME, emptyDir={})
    volume: Object = next((volume for volume in pod.get("volumes", []) if volume["name"] == mount["name"]), {})
    is_own = volume.keys() & {"emptyDir", "ephemeral"} or mount["mountPath"] == output_folder or "subPathExpr" in mount
    is_shared = not (is_own or spec.metrics.path != collector.path)  # They differ if the path names the trial.
    # The files' names tell which host wrote them.
    has_own_host_name = not (pod.get("hostNetwork") or pod.get("hostname"))
    if is_shared and spec.concurrency > 1 and not has_own_host_name:
        raise _path_error("trials with one host name cannot share a folder: give each its own, with ${{trial.name}}")
    shared = spec.trial.nodes > 1 or (is_shared and has_own_host_name)
    # Mounted where the trainer has it, the volume could hide the sidecar's Python.
    sidecar["volumeMounts"].append(_read_only(mount, trainer, sidecar) | {"mountPath": _EVENTS_MOUNT})
    inside = posixpath.relpath(folder, mount["mountPath"])
    return collector._replace(path=posixpath.normpath(posixpath.join(_EVENTS_MOUNT, inside)), shares_path=shared)


def _path_error(advice: str) -> ManifestError:
    return ManifestError(("spec.metrics.path", advice))


def share_variables(trainer: Object, sidecar: Object, access: PodAccess) -> None:
    if access.variables:
        _copy_variables(trainer, sidecar, set(access.variables))
    for name in access.file_variables:
        mount = _mount_holding(trainer, literals(trainer).get(name) or "")
        if mount and all(mount["mountPath"] != other["mountPath"] for other in sidecar["volumeMounts"]):
            sidecar["volumeMounts"].append(_read_only(mount, trainer, sidecar))


def _copy_variables(trainer: Object, sidecar: Object, names: set[str]) -> None:
    """Copies these variables of the trainer, and those that they refer to, under `TRAINER_PREFIX`."""
    defined = {variable["name"] for variable in trainer.get("env", [])}
    present = {variable["name"] for variable in sidecar["env"]}
    copies = []
    for variable in reversed(trainer.get("env", [])):
        if variable["name"] in names and TRAINER_PREFIX + variable["name"] not in present:
            copy = variable | {"name": TRAINER_PREFIX + variable["name"]}
            if "value" in variable:
                names = names | set(_REFERENCE.findall(variable["value"]))
                copy["value"] = _prefix_references(variable["value"], defined)
            copies.append(copy)
    sidecar["env"] += reversed(copies)
    if sources := trainer.get("envFrom"):
        sidecar["envFrom"] = [source | {"prefix": TRAINER_PREFIX + source.get("prefix", "")} for source in sources]


def _prefix_references(text: str, defined: set[str]) -> str:
    def rename(reference: re.Match[str]) -> str:
        name = reference[1]
        # The kubelet gives every container the variables that locate Services.
        is_the_trainers = name and (name in defined or "_SERVICE_" not in name)
        return f"$({TRAINER_PREFIX}{name})" if is_the_trainers else reference[0]

    return _REFERENCE.sub(rename, text)


def _read_only(mount: Object, trainer: Object, sidecar: Object) -> Object:
    copy: Object = only(mount, "name", "mountPath", "subPath") | {"readOnly": True}
    if expression := mount.get("subPathExpr"):
        _copy_variables(trainer, sidecar, set(_REFERENCE.findall(expression)))
        copy["subPathExpr"] = _prefix_references(expression, set())
    return copy


def _mount_holding(container: Object, path: str) -> Object | None:
    mounts = container.get("volumeMounts", [])
    holding = [mount for mount in mounts if f"{path}/".startswith(mount["mountPath"].rstrip("/") + "/")]
    return max(holding, key=lambda mount: len(mount["mountPath"]), default=None)


def add_volume(pod: Object, name: str, **source: Object) -> str:
    pod.setdefault("volumes", []).append({"name": name, **source})
    return name


def literals(container: Object) -> dict[str, str | None]:
    return {variable["name"]: variable.get("value") for variable in container.get("env", [])}
