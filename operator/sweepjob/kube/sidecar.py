"""Adds the sidecar to a trial's pod, and leads the trainer to it."""

import hashlib
import posixpath
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from sweepjob.api.errors import ManifestError
from sweepjob.api.names import SIDECAR_CONTAINER
from sweepjob.api.spec import SweepSpec
from sweepjob.metrics.batch import TOKEN_AUDIENCE
from sweepjob.metrics.mlflow import CERTIFICATE_VARIABLES, UPSTREAM_VARIABLES
from sweepjob.metrics.settings import TRACKING_URI, CollectorSettings, trainer_environment
from sweepjob.sidecar.config import (
    CA_FILE,
    POD_NAME_VARIABLE,
    POD_NAMESPACE_VARIABLE,
    RANK_VARIABLE,
    TOKEN_FILE,
    TRAINER_PREFIX,
    Config,
)

Object = dict[str, Any]

_PORT = 28471
_UNPRIVILEGED_USER = 65532
_SHARED_VOLUME = "sweepjob-metrics"
_SPOOL_VOLUME = "sweepjob-spool"
_CREDENTIALS_VOLUME = "sweepjob-credentials"
_EVENTS_VOLUME = "sweepjob-events"
_EVENTS_MOUNT = "/sweepjob/events"
_REFERENCE = re.compile(r"\$\$|\$\(([^)]+)\)")


@dataclass(frozen=True)
class SidecarSettings:
    """What the operator's installation decides."""

    image: str
    image_pull_policy: str
    resources: Object
    reports_url: str


def helper_container(name: str, command: list[str], pod: Object, trainer: Object, settings: SidecarSettings) -> Object:
    """A container of our image, for the pod spec `pod`, that meets Pod Security's `restricted` by itself."""
    return {
        "name": name,
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": command,
        "resources": settings.resources,
        "securityContext": _security_context(pod, trainer, writes_outputs=False),
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def add_sidecar(
    pod: Object, trainer: Object, *, spec: SweepSpec, trial_name: str, output_mount: Object, settings: SidecarSettings
) -> None:
    """Changes `pod`, a pod spec, and `trainer`, one of its containers. Raises ManifestError.

    The sidecar is an ordinary container, since a native one keeps the GPU idle for longer. It comes first,
    as the kubelet starts containers in order.
    """
    sidecar = helper_container(SIDECAR_CONTAINER, [], pod, trainer, settings)
    sidecar.update(env=[], volumeMounts=[])
    collector = CollectorSettings.of(spec, trial_name)
    if collector.source == "tensorboard":
        collector = _share_event_files(pod, trainer, sidecar, collector, output_mount["mountPath"])
    elif collector.source == "mlflow" and _share_tracking_server(trainer, sidecar, collector):
        sidecar["volumeMounts"].append(dict(output_mount))
        sidecar["securityContext"] = _security_context(pod, trainer, writes_outputs=spec.trial.outputs is not None)

    if spec.trial.nodes > 1:
        rank = _field(RANK_VARIABLE, "metadata.annotations['batch.kubernetes.io/job-completion-index']")
        sidecar["env"].append(rank)
        trainer.setdefault("env", []).append(rank)
    host, port, prefix = _address(pod, trainer, trial_name, spec.trial.nodes)
    reports_url = settings.reports_url if spec.metrics.channel == "http" else None
    config = Config(collector, prefix, reports_url, output_mount["mountPath"])
    arguments = [host, str(port), config.encode().replace("$", "$$")]
    sidecar["command"] = ["python", "-I", "-m", "sweepjob.sidecar", *arguments]
    existing = {each["name"]: each.get("value", f"$({each['name']})") for each in trainer.get("env", [])}
    _set_variables(
        trainer,
        trainer_environment(
            collector.source, config.trainer_mount, host=host, port=port, prefix=prefix, existing=existing
        ),
    )

    _add_volumes(pod, trainer, sidecar, config)
    pod["containers"].insert(0, sidecar)
    if not pod.get("hostPID"):
        pod["shareProcessNamespace"] = True


def _address(pod: Object, trainer: Object, trial_name: str, nodes: int) -> tuple[str, int, str]:
    attempt = _literal(trainer, "SWEEP_ATTEMPT")
    digest = hashlib.sha256(f"{trial_name}/{attempt}".encode()).digest()
    prefix = f"/{digest[:8].hex()}"
    if not pod.get("hostNetwork"):
        return "127.0.0.1", _PORT, prefix
    # Pods on one node share its loopback, all of 127.0.0.0/8. The ports lie below those of NodePort services.
    last = f"$({RANK_VARIABLE})" if nodes > 1 else digest[8]
    return f"127.{1 + digest[9] % 254}.{digest[10]}.{last}", 20000 + int.from_bytes(digest[11:13]) % 9000, prefix


def _set_variables(container: Object, values: dict[str, str]) -> None:
    """They go first, so that the template's variables can refer to them, unless they refer to one themselves."""
    own = container.get("env", [])
    added = [{"name": name, "value": value} for name, value in values.items()]
    early = [variable for variable in added if "$(" not in variable["value"]]
    replaced = {variable["name"] for variable in early}
    kept = [variable for variable in own if variable["name"] not in replaced]
    container["env"] = early + kept + [variable for variable in added if variable not in early]


def _add_volumes(pod: Object, trainer: Object, sidecar: Object, config: Config) -> None:
    token = {"path": TOKEN_FILE, "expirationSeconds": 3600}
    credentials: list[Object] = [{"serviceAccountToken": token}]
    if config.reports_url:
        token["audience"] = TOKEN_AUDIENCE
    else:
        credentials.append({"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": CA_FILE}]}})
        sidecar["env"] += [
            _field(POD_NAME_VARIABLE, "metadata.name"),
            _field(POD_NAMESPACE_VARIABLE, "metadata.namespace"),
        ]
    pod.setdefault("volumes", []).extend(
        [
            {"name": _SHARED_VOLUME, "emptyDir": {}},
            {"name": _SPOOL_VOLUME, "emptyDir": {}},
            {"name": _CREDENTIALS_VOLUME, "projected": {"sources": credentials}},
        ]
    )
    trainer.setdefault("volumeMounts", []).append({"name": _SHARED_VOLUME, "mountPath": config.trainer_mount})
    sidecar["volumeMounts"] += [
        {"name": _SHARED_VOLUME, "mountPath": config.shared_folder},
        {"name": _SPOOL_VOLUME, "mountPath": config.spool_folder},
        {"name": _CREDENTIALS_VOLUME, "mountPath": config.credentials_folder, "readOnly": True},
    ]


def _security_context(pod: Object, trainer: Object, *, writes_outputs: bool) -> Object:
    """Pod Security's `restricted`, as the trainer's user if that is known and is not root."""
    wanted = (pod.get("securityContext") or {}) | (trainer.get("securityContext") or {})
    user = wanted.get("runAsUser")
    # A new volume belongs to root. Root is no more than such a template already allows its trainer.
    as_root = writes_outputs and not user and not wanted.get("runAsNonRoot")
    context = {
        "runAsUser": 0 if as_root else user or _UNPRIVILEGED_USER,
        "runAsNonRoot": not as_root,
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return context | ({"runAsGroup": wanted["runAsGroup"]} if "runAsGroup" in wanted else {})


def _share_event_files(
    pod: Object, trainer: Object, sidecar: Object, collector: CollectorSettings, output_folder: str
) -> CollectorSettings:
    """Lets the sidecar see the folder of event files where the trainer does."""
    folder = posixpath.normpath(posixpath.join(trainer.get("workingDir", ""), collector.events_folder(output_folder)))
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
        pod.setdefault("volumes", []).append({"name": _EVENTS_VOLUME, "emptyDir": {}})
    volume: Object = next((volume for volume in pod.get("volumes", []) if volume["name"] == mount["name"]), {})
    private = "emptyDir" in volume or "ephemeral" in volume or mount["mountPath"] == output_folder
    shared = collector.shares_path and not private
    if shared and (pod.get("hostNetwork") or pod.get("hostname")):
        raise _path_error(
            "trials with one host name cannot share a folder: put ${{trial.name}} in it, as the script must"
        )
    sidecar["volumeMounts"].append(_read_only(mount, trainer, sidecar))
    # Mounted under a folder of its own, it cannot hide the sidecar's Python.
    sidecar["volumeMounts"][-1]["mountPath"] = _EVENTS_MOUNT
    inside = posixpath.relpath(folder, mount["mountPath"])
    return collector._replace(path=posixpath.normpath(posixpath.join(_EVENTS_MOUNT, inside)), shares_path=shared)


def _path_error(advice: str) -> ManifestError:
    return ManifestError(("spec.metrics.path", advice))


def _share_tracking_server(trainer: Object, sidecar: Object, collector: CollectorSettings) -> bool:
    """Shows the sidecar how the template reaches an MLflow server. Says whether there may be one."""
    named = _literal(trainer, TRACKING_URI)
    if named and "$(" not in named:
        path = f"spec.trial.template: {TRACKING_URI}"
        if urlsplit(named).scheme not in ("http", "https"):
            raise ManifestError(
                (path, "only an http or https server can be forwarded to: remove it, or use another metrics source")
            )
        if collector.forward_to and collector.forward_to.rstrip("/") != named.rstrip("/"):
            raise ManifestError((path, "it names another server than spec.metrics.forwardTo: remove one of them"))
    names = {variable["name"] for variable in trainer.get("env", [])}
    if not (collector.forward_to or TRACKING_URI in names or trainer.get("envFrom")):
        return False
    _copy_variables(trainer, sidecar, set(UPSTREAM_VARIABLES))
    for name in CERTIFICATE_VARIABLES:
        mount = _mount_holding(trainer, _literal(trainer, name) or "")
        if mount and all(mount["mountPath"] != other["mountPath"] for other in sidecar["volumeMounts"]):
            sidecar["volumeMounts"].append(_read_only(mount, trainer, sidecar))
    return True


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
    copy = {key: mount[key] for key in ("name", "mountPath", "subPath") if key in mount} | {"readOnly": True}
    if expression := mount.get("subPathExpr"):
        _copy_variables(trainer, sidecar, set(_REFERENCE.findall(expression)))
        copy["subPathExpr"] = _prefix_references(expression, set())
    return copy


def _mount_holding(container: Object, path: str) -> Object | None:
    mounts = container.get("volumeMounts", [])
    holding = [mount for mount in mounts if f"{path}/".startswith(mount["mountPath"].rstrip("/") + "/")]
    return max(holding, key=lambda mount: len(mount["mountPath"]), default=None)


def _literal(container: Object, name: str) -> str | None:
    return {variable["name"]: variable.get("value") for variable in container.get("env", [])}.get(name)


def _field(name: str, path: str) -> Object:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
