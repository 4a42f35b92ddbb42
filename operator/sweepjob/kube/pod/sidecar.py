"""Adds the sidecar to a trial's pod, and leads the trainer to it."""

import hashlib
from dataclasses import dataclass

from sweepjob.api.names import RANK_ANNOTATION, SIDECAR_CONTAINER
from sweepjob.api.spec import SweepSpec
from sweepjob.kube.pod.sidecar_access import Object, add_volume, literals, share_folder, share_variables
from sweepjob.launch.launcher import escape
from sweepjob.metrics.batch import TOKEN_AUDIENCE
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import TrainerSetup
from sweepjob.metrics.sources import find_source, trainer_environment
from sweepjob.sidecar.config import (
    CA_FILE,
    CAPTURE_PIPE,
    POD_NAME_VARIABLE,
    POD_NAMESPACE_VARIABLE,
    RANK_VARIABLE,
    TOKEN_FILE,
    TOOLS_FOLDER,
    Config,
)

TOOLS_VOLUME = "sweepjob-tools"
CREDENTIALS_VOLUME = "sweepjob-credentials"

_PORT = 28471
_UNPRIVILEGED_USER = 65532
_SHARED_VOLUME = "sweepjob-metrics"
_SPOOL_VOLUME = "sweepjob-spool"


@dataclass(frozen=True)
class SidecarSettings:
    """What the operator's installation decides."""

    image: str
    image_pull_policy: str
    resources: Object
    reports_url: str
    may_claim: bool = True
    """Whether a sweep may make a claim for its trials' files."""


def helper_container(
    name: str, command: list[str], pod: Object, trainer: Object, settings: SidecarSettings, writes_outputs: bool = False
) -> Object:
    """A container of our image, for the pod spec `pod`, that meets Pod Security's `restricted` by itself."""
    return {
        "name": name,
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": command,
        "resources": settings.resources,
        "securityContext": _security_context(pod, trainer, writes_outputs=writes_outputs),
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def is_captured(spec: SweepSpec, trainer: Object) -> bool:
    """Whether the sidecar reads the trainer's output. That takes a command to wrap, and would take a terminal away."""
    return find_source(spec.metrics.source).reads_printout and bool(trainer.get("command")) and not trainer.get("tty")


def add_sidecar(
    pod: Object,
    trainer: Object,
    *,
    spec: SweepSpec,
    trial_name: str,
    output_mount: Object,
    settings: SidecarSettings,
    courier: str | None = None,
    copies_runtime: bool = False,
) -> None:
    """Changes `pod`, a pod spec, and `trainer`, one of its containers. Raises ManifestError.

    The sidecar is an ordinary container, since a native one keeps the GPU idle for longer. It comes first,
    as the kubelet starts containers in order.
    """
    sidecar = helper_container(SIDECAR_CONTAINER, [], pod, trainer, settings)
    sidecar.update(env=[], volumeMounts=[])
    collector = CollectorSettings.of(spec, trial_name)
    source = find_source(collector.source)
    existing = {each["name"]: each.get("value", f"$({each['name']})") for each in trainer.get("env", [])}
    setup = TrainerSetup(existing, output_mount["mountPath"], trainer.get("workingDir"), bool(trainer.get("envFrom")))
    access = source.pod_access(collector, setup)
    if source.reads_folder or access.folder:
        collector = collector._replace(path=access.folder or collector.path)
        collector = share_folder(pod, trainer, sidecar, collector, spec, output_mount["mountPath"])
    share_variables(trainer, sidecar, access)
    if access.uses_output or courier:
        sidecar["volumeMounts"].append(dict(output_mount))
        sidecar["securityContext"] = _security_context(pod, trainer, writes_outputs=bool(spec.trial.claim_name))

    if spec.trial.nodes > 1:
        rank = _field(RANK_VARIABLE, f"metadata.annotations['{RANK_ANNOTATION}']")
        sidecar["env"].append(rank)
        trainer.setdefault("env", []).append(rank)
    host, port, prefix = _address(pod, trainer, trial_name, spec.trial.nodes)
    reports_url = settings.reports_url if spec.metrics.channel == "http" else None
    config = Config(
        collector, prefix, reports_url, output_mount["mountPath"], courier=courier, copies_runtime=copies_runtime
    )
    if is_captured(spec, trainer):
        config = config._replace(capture_pipe=CAPTURE_PIPE)
    if config.capture_pipe or copies_runtime:
        sidecar["volumeMounts"].append({"name": TOOLS_VOLUME, "mountPath": TOOLS_FOLDER})
    arguments = [host, str(port), escape(config.encode())]
    sidecar["command"] = ["python", "-I", "-m", "sweepjob.sidecar", *arguments]
    _set_variables(
        trainer,
        trainer_environment(collector.source, config.trainer_mount, host=host, port=port, prefix=prefix, trainer=setup),
    )

    _add_volumes(pod, trainer, sidecar, config)
    pod["containers"].insert(0, sidecar)
    if not pod.get("hostPID"):
        pod["shareProcessNamespace"] = True


def _address(pod: Object, trainer: Object, trial_name: str, nodes: int) -> tuple[str, int, str]:
    attempt = literals(trainer).get("SWEEP_ATTEMPT")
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


def add_token(pod: Object, *, is_for_operator: bool = True) -> str:
    """A volume with a token that is bound to the pod: for the operator, or else for the API server."""
    token = {"path": TOKEN_FILE, "expirationSeconds": 3600} | ({"audience": TOKEN_AUDIENCE} if is_for_operator else {})
    authority = {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": CA_FILE}]}}
    sources = [{"serviceAccountToken": token}, *([] if is_for_operator else [authority])]
    return add_volume(pod, CREDENTIALS_VOLUME, projected={"sources": sources})


def _add_volumes(pod: Object, trainer: Object, sidecar: Object, config: Config) -> None:
    if not config.reports_url:
        sidecar["env"] += [
            _field(POD_NAME_VARIABLE, "metadata.name"),
            _field(POD_NAMESPACE_VARIABLE, "metadata.namespace"),
        ]
    add_volume(pod, _SHARED_VOLUME, emptyDir={})
    add_volume(pod, _SPOOL_VOLUME, emptyDir={})
    add_token(pod, is_for_operator=bool(config.reports_url))
    trainer.setdefault("volumeMounts", []).append({"name": _SHARED_VOLUME, "mountPath": config.trainer_mount})
    sidecar["volumeMounts"] += [
        {"name": _SHARED_VOLUME, "mountPath": config.shared_folder},
        {"name": _SPOOL_VOLUME, "mountPath": config.spool_folder},
        {"name": CREDENTIALS_VOLUME, "mountPath": config.credentials_folder, "readOnly": True},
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


def _field(name: str, path: str) -> Object:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
