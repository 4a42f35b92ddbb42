"""The manifest that a converter fills in, and the parts of it that all converters build alike."""

from dataclasses import dataclass, field

from sweepjob.api.base import Json, Model
from sweepjob.api.meta import to_name
from sweepjob.api.names import API_VERSION
from sweepjob.api.policies import AshaPolicy
from sweepjob.api.spec import Metrics, Sampling, TrialSettings
from sweepjob.convert.source import Section, Source

Members = dict[str, Json]

DEFAULT_TOTAL_TRIALS = 100
DESCRIPTION_ANNOTATION = "kubernetes.io/description"


@dataclass
class Draft:
    metadata: Members
    objective: Members
    search_space: Members
    sampling: Members
    early_termination: Members
    limits: Members
    metrics: Members
    trial: Members

    def to_manifest(self) -> Members:
        spec = {
            "objective": self.objective,
            "searchSpace": self.search_space,
            "sampling": _without(self.sampling, Sampling),
            "earlyTermination": _without(self.early_termination, AshaPolicy),  # It has all policies' shared fields.
            "limits": _without(self.limits),
            "metrics": _without(self.metrics, Metrics),
            "trial": _without(self.trial, TrialSettings),
        }
        return {
            "apiVersion": API_VERSION,
            "kind": "SweepJob",
            "metadata": _without(self.metadata),
            "spec": _without(spec),
        }


def _without(members: Members, model: type[Model] = Model) -> Members:
    """Leaves out what is empty, or is the model's default."""
    defaults = {each.alias: each.default for name, each in model.model_fields.items() if name != "type"}
    return {key: value for key, value in members.items() if value not in (None, {}, [], defaults.get(key))}


@dataclass
class Pod:
    """A trial's pod, for systems that describe only a command."""

    image: str
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)

    def to_template(self) -> Members:
        container = {"name": "train", "image": self.image, "command": self.command, "env": env_list(self.env)}
        return {"spec": {"containers": [_without(container)]}}


def env_list(variables: dict[str, str]) -> list[Members]:
    return [{"name": name, "value": value} for name, value in variables.items()]


def torch_variables(nodes: int) -> dict[str, str]:
    """What `torch.distributed` reads, with one process a node, beyond the variables that such trials get anyway."""
    if nodes == 1:
        return {"MASTER_ADDR": "localhost", "MASTER_PORT": "29500", "WORLD_SIZE": "1", "RANK": "0", "LOCAL_RANK": "0"}
    return {"WORLD_SIZE": str(nodes), "RANK": "$(NODE_RANK)", "LOCAL_RANK": "0"}


def mount_empty_dir(pod: Members, container: Members, name: str, path: str, settings: Members) -> None:
    container["volumeMounts"] = [*container.get("volumeMounts", []), {"name": name, "mountPath": path}]
    pod["volumes"] = [*pod.get("volumes", []), {"name": name, "emptyDir": settings}]


def choose_image(section: Section, key: str, own: str | None, source: Source) -> str:
    if source.image and own and own != source.image:
        section.note(key, f"{own} is replaced with {source.image}, as --image asks")
    if image := source.image or own:
        return image
    raise section.refusal(key, "names no container image: pass --image with one that holds the script's dependencies")


def metadata(section: Section, source: Source, *name_keys: str) -> Members:
    """Named after the first of the keys that is set, or else after the file."""
    key, *others = [key for key in name_keys if section.get(key) is not None] or [""]
    written = section.text(key) if key else source.path.stem
    name = to_name(written)
    if key and name != written:
        section.note(key, f"written as {name}, which Kubernetes allows as a name")
    for other in others:
        if section.text(other) != written:
            section.drop(other, f"the sweep is named {name}")
    description = section.text("description", "").strip()
    return {"name": name, "annotations": {DESCRIPTION_ANNOTATION: description} if description else {}}


def total_trials(section: Section, key: str, algorithm: str) -> int | None:
    total = section.optional_integer(key)
    if total is None and algorithm != "grid":
        section.note(key, f"not set, but a sweep needs an end: limits.maxTotalTrials is {DEFAULT_TOTAL_TRIALS}")
        return DEFAULT_TOTAL_TRIALS
    return total


def duration(seconds: int | None) -> str | None:
    if seconds is None:
        return None
    if seconds <= 0:
        return f"{seconds}s"  # Left for validation to refuse.
    amounts = {"h": seconds // 3600, "m": seconds // 60 % 60, "s": seconds % 60}
    return "".join(f"{amount}{unit}" for unit, amount in amounts.items() if amount)
