"""What an Azure ML trial runs: its command, inputs, outputs, environment and nodes."""

import re
import shlex
from pathlib import Path

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members, Pod, choose_image, mount_empty_dir, torch_variables
from sweepjob.convert.shell import OUTPUT_FOLDER, Script, literal
from sweepjob.convert.source import Section, Source, read_as_python
from sweepjob.errors import ManifestError
from sweepjob.manifest.documents import read_file
from sweepjob.manifest.yaml_reader import read_documents
from sweepjob.values.placeholders import PLACEHOLDER, placeholder

# The preview wrote `{inputs.x}` for `${{inputs.x}}`.
_REFERENCE = re.compile(PLACEHOLDER.pattern + r"|\{((?:search_space|inputs|outputs)\.[\w.-]+)\}")
_OPTIONAL_PART = re.compile(r"\$\[\[(.*?)\]\]", re.DOTALL)
_BLOB = re.compile(r"wasbs?://([^@/]+)@([^/]+)")
_SIZE_UNITS = {"b": "", "k": "Ki", "m": "Mi", "g": "Gi"}


def convert_trial(job: Section, space: Members, source: Source) -> Members:
    trial, folder = _inline_or_file(job, "trial", source.path.parent)
    trial.skip("$schema", "type", "name", "display_name", "version", "description", "is_deterministic")
    references = _References(job, trial, space)
    script = references.resolve("command", literal(trial.text("command").strip()), in_shell=True)
    if not re.search(r"search_space\.|AZUREML_SWEEP_|parameters\.", script):
        trial.note("command", "names no parameter, so the script must read the variables AZUREML_SWEEP_<name>")
    pod = Pod(choose_image(trial, "environment", _image(trial, folder), source))
    pod.env = {f"AZUREML_SWEEP_{name}": placeholder(name) for name in space if "/" not in name}
    for name, value in trial.section("environment_variables").rest().items():
        pod.env[name] = references.resolve(f"environment_variables.{name}", literal(str(value)), in_shell=False)
    folders = references.folders + ["outputs"] * bool(re.search(r"(^|[\s=>'\"])(\./)?outputs\b", script))
    if folders:
        script = f"mkdir -p {' '.join(dict.fromkeys(folders))}\n{script}"
    pod.command = Script(trial, "command", space).command(script, "bash")
    resources = _resources(job, trial)
    nodes = resources.integer("instance_count", 1)
    _distribute(trial, pod, nodes)
    template = pod.to_template()
    _share_memory(resources, template["spec"])
    references.note_unused()
    _note_what_stays_behind(job, trial)
    return {"arguments": "none", "nodes": nodes, "template": template}


def _inline_or_file(parent: Section, key: str, folder: Path) -> tuple[Section, Path]:
    """A map that may be kept in a file of its own, and the folder that its paths start from."""
    value = parent.require(key)
    if not isinstance(value, str):
        return parent.section(key), folder
    if value.startswith("azureml:"):
        raise parent.refusal(key, f"{value} is kept in the workspace: download it, and name its file here")
    path = folder / value.removeprefix("file:")
    try:
        content = read_file(path)
        read_documents(content, str(path))
        document, *_ = (*read_as_python(content, str(path)), None)
    except ManifestError as error:
        raise parent.refusal(key, f"is kept in another file, which is needed too. {error}") from None
    return parent.child(key, document), path.parent


class _References:
    """Replaces `${{search_space.x}}`, `${{inputs.x}}` and `${{outputs.x}}`."""

    def __init__(self, job: Section, trial: Section, space: Members) -> None:
        self._trial, self._space = trial, space
        self._inputs = job.section("inputs")
        self._declared = trial.section("inputs")  # A component's inputs and their defaults, or the preview's.
        self._outputs = [job.section("outputs"), trial.section("outputs")]
        self.folders: list[str] = []
        """The output folders that the command expects to find."""

    def resolve(self, key: str, text: str, *, in_shell: bool) -> str:
        def keep_if_given(part: re.Match[str]) -> str:
            names = re.findall(r"inputs\.([\w-]+)", part[1])
            return part[1] if all(name in self._space or self._input(name)[1] is not None for name in names) else ""

        def replace(reference: re.Match[str]) -> str:
            if reference[2]:
                self._trial.note(key, "references in single braces are read as Azure ML's preview read them")
            return self._value(key, reference[2] or reference[1], in_shell)

        return _REFERENCE.sub(replace, _OPTIONAL_PART.sub(keep_if_given, text))

    def note_unused(self) -> None:
        self._declared.whole()
        for section in (self._inputs, *self._outputs):
            for name in section.rest():
                section.note(name, "dropped: the command does not use it")

    def _value(self, key: str, reference: str, in_shell: bool) -> str:
        group, _, name = reference.partition(".")
        if group in ("search_space", "inputs") and name in self._space:
            return placeholder(name)
        if group == "outputs" and re.fullmatch(r"[\w-]+", name):
            for section in self._outputs:
                section.skip(name)
            where = "a folder in the trial's output folder"
            self._outputs[0].note(name, f"becomes {where}")
            self.folders.append(f"{OUTPUT_FOLDER}/{name}")
            return self.folders[-1]
        if group == "inputs":
            section, value = self._input(name)
            if isinstance(value, dict):
                location = literal(_data_location(section, name, value))
                return shlex.quote(location) if in_shell else location
            if "${{" in str(value):
                raise section.refusal(
                    name, f"comes from {value}, which is outside the sweep: give it a value or a path"
                )
            if value is not None:
                return literal(str(value))
        raise self._trial.refusal(key, f"refers to {reference}, which has no value in this file")

    def _input(self, name: str) -> tuple[Section, Json]:
        section = self._inputs if name in self._inputs else self._declared
        section.skip(name)
        value = section.members.get(name)
        if isinstance(value, dict) and not value.keys() & {"path", "data", "file", "folder", "dataset"}:
            return section, value.get("value", value.get("default"))
        return section, value


def _data_location(section: Section, name: str, data: Json) -> str:
    while isinstance(data, dict):
        data = next(
            (data[key] for key in ("path", "data", "file", "folder", "dataset", "local_path") if key in data), ""
        )
    location = _BLOB.sub(r"https://\2/\1", str(data).removeprefix("file:"))
    if "${{" in location:
        raise section.refusal(name, f"comes from {location}, which is outside the sweep: give it a path")
    if location.startswith(("https://", "http://")):
        section.note(
            name, f"is not mounted: the script gets the address {location.partition('?')[0]}, and must fetch it"
        )
    elif ":" in location or not location:
        section.note(name, f"{location} stays in Azure: mount a volume that holds it at /mnt/inputs/{name}")
        return f"/mnt/inputs/{name}"
    else:
        section.note(name, f"is not uploaded: put {location} in the image, the code folder or a volume")
    return location


def _image(trial: Section, folder: Path) -> str | None:
    value = trial.get("environment")
    if isinstance(value, str) and value.startswith("docker:"):
        return value.removeprefix("docker:")
    if not isinstance(value, dict) and not str(value).endswith((".yml", ".yaml")):
        trial.drop("environment", f"the image must hold what {value} does")
        return None
    if isinstance(value, str) and not (folder / value.removeprefix("file:")).is_file():
        trial.drop("environment", f"{value} is not here, and the image must hold what it describes")
        return None
    environment, _ = _inline_or_file(trial, "environment", folder)
    environment.skip("$schema", "name", "version", "description")
    for key in ("conda_file", "build"):
        environment.drop(key, "no image is built, so the image must hold these packages already")
    return environment.text("image", "") or environment.section("docker").text("image", "") or None


def _resources(job: Section, trial: Section) -> Section:
    if isinstance(trial.members.get("compute"), dict):
        compute = trial.section("compute")
        compute.drop("target", "give the container `resources`, and the pod a nodeSelector")
        return compute
    resources = (job if "resources" in job else trial).section("resources")
    resources.drop("instance_type", "give the container `resources`, and the pod a nodeSelector")
    return resources


def _distribute(trial: Section, pod: Pod, nodes: int) -> None:
    distribution = trial.section("distribution")
    if not distribution.members:
        if nodes > 1:
            trial.note("", f"the command runs on each of {nodes} pods, and only the first one reports")
        return
    kind = distribution.word("type", ("pytorch", "mpi", "tensorflow", "ray"))
    processes = distribution.integer("process_count_per_instance", 1)
    if kind != "pytorch":
        workers = distribution.integer("worker_count", 1) + distribution.integer("parameter_server_count", 0)
        if max(nodes, processes, workers) > 1:
            raise distribution.refusal(
                "type", f"{kind} cannot be carried over: multi-node trials are set up for PyTorch"
            )
        distribution.note("type", f"dropped: the one process is started without {kind}")
    elif processes == 1:
        pod.env |= torch_variables(nodes)
    else:
        pod.command = ["torchrun", f"--nproc-per-node={processes}", "--no-python", *pod.command]
        distribution.note("process_count_per_instance", "torchrun starts the processes, so the image must hold it")


def _share_memory(resources: Section, pod: Members) -> None:
    if size := resources.text("shm_size", "").lower():
        if not re.fullmatch(r"[0-9]+[bkmg]", size):
            raise resources.refusal("shm_size", "must be a number and one of b, k, m and g")
        settings = {"medium": "Memory", "sizeLimit": size[:-1] + _SIZE_UNITS[size[-1]]}
        mount_empty_dir(pod, pod["containers"][0], "shared-memory", "/dev/shm", settings)


def _note_what_stays_behind(job: Section, trial: Section) -> None:
    code = trial.get("code")
    code = code.get("local_path") if isinstance(code, dict) else code
    if code is not None:
        folder = "DIR" if ":" in str(code) else code
        trial.note(
            "code", f"is not uploaded: put it in the image, or ship it with `sweepjob submit FILE --code {folder}`"
        )
    trial.note("", "only the best 3 trials' outputs are kept: set trial.outputs.keep or trial.outputs.uri for more")
    job.drop("compute", "give the container `resources`, and the pod a nodeSelector")
    job.drop("identity", "give the pod a serviceAccountName")
