"""What a Katib trial runs, and how it reports."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

from sweepjob.api.base import Json
from sweepjob.convert.draft import Members, choose_image, env_list, mount_empty_dir
from sweepjob.convert.katib_workload import find_resource, read_workload
from sweepjob.convert.shell import Script, is_one_word, quote
from sweepjob.convert.source import Section, Source
from sweepjob.values.placeholders import TRIAL_NAME, placeholder, written
from sweepjob.values.plain import as_applied

_TRIAL_PARAMETER = re.compile(r"\$\{trialParameters\.([^}]+)\}")
_RESOURCE_FIELD = re.compile(r"\$\{trialSpec\.(\w+)(?:\[(.+)\])?\}")
_SHELLS = ("sh", "bash")
_STDOUT = "/dev/stdout"
# Katib reads only this shape. SweepJob's built-in shapes would also pick up lines such as `train loss: 0.01`.
_NAME_EQUALS_VALUE = r"([\w|-]+)\s*=\s*([+-]?\d*\.?\d+(?:[Ee][+-]?\d+)?)"


@dataclass
class Trial:
    settings: Members
    metrics: Members
    timeout: str | None


def convert_trial(spec: Section, space: Members, namespace: str | None, source: Source) -> Trial:
    section = spec.section("trialTemplate", required=True)
    resource = find_resource(section, source)
    workload = read_workload(resource)
    template = as_applied(workload.template, resource.path)
    pod = template["spec"]
    trainer = _trainer(section, pod)
    trainer["image"] = choose_image(resource, "image", trainer.get("image"), source)
    _substitute(section, trainer, _references(section, resource, space, namespace))
    if match := _TRIAL_PARAMETER.search(str([template, resource.members.get("metadata")])):
        raise resource.refusal(
            "", f"{match[0]} is used outside the trainer's command, args and env, where it cannot vary"
        )
    for name in space:
        if placeholder(name) not in str(trainer):
            raise section.refusal("trialParameters", f"the parameter {name} never reaches the trainer")
    own = {variable.get("name") for variable in trainer.get("env", [])}
    if added := env_list({name: value for name, value in workload.env.items() if name not in own}):
        trainer["env"] = added + trainer.get("env", [])
    metrics, setup = _metrics(spec.section("metricsCollectorSpec"), pod, trainer)
    _keep_shell_meaning(section, trainer, space, setup, was_wrapped=metrics["source"] != "push")
    _note_conditions(section)
    resource.skip("apiVersion")
    metadata = resource.section("metadata")
    job_metadata = {key: metadata.section(key).whole() for key in ("labels", "annotations") if metadata.get(key)}
    settings = {
        "container": None if trainer is pod["containers"][0] else trainer["name"],
        "arguments": "none",
        "nodes": workload.nodes,
        "retries": workload.retries,
        "jobMetadata": job_metadata,
        "template": template,
    }
    return Trial(settings, metrics, workload.timeout)


def _trainer(section: Section, pod: Members) -> Members:
    containers = Section(pod, section.at("trialSpec")).sections("containers")
    name = section.text("primaryContainerName", containers[0].text("name") if containers else None)
    for container in containers:
        if container.text("name") == name:
            for key in ("command", "args", "volumeMounts"):
                container.items(key, [])
            for variable in container.sections("env"):
                variable.text("name")
            return container.members
    raise section.refusal("primaryContainerName", f"the template has no container named {name}")


def _references(section: Section, resource: Section, space: Members, namespace: str | None) -> dict[str, str]:
    """What each of the template's `${trialParameters.NAME}` stands for."""
    metadata = resource.section("metadata")
    fields = {
        "Name": written(TRIAL_NAME),
        "Namespace": namespace,
        "Kind": resource.text("kind"),
        "APIVersion": resource.get("apiVersion"),
    }
    references = {}
    for parameter in section.sections("trialParameters"):
        parameter.skip("description")
        reference = parameter.text("reference")
        value: Json = placeholder(reference) if reference in space else None
        if match := _RESOURCE_FIELD.fullmatch(reference):
            value = metadata.section(match[1].lower()).get(match[2]) if match[2] else fields.get(match[1])
        if value is None:
            raise parameter.refusal("reference", f"{reference} has no value in this file")
        references[parameter.text("name")] = str(value)
    return references


def _substitute(section: Section, trainer: Members, references: dict[str, str]) -> None:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in references:
            raise section.refusal("trialParameters", f"lacks {match[1]}, which the template uses")
        return references[match[1]]

    for key in trainer.keys() & {"command", "args"}:
        trainer[key] = [_TRIAL_PARAMETER.sub(look_up, str(word)) for word in trainer[key]]
    for variable in trainer.get("env", []):
        if "value" in variable:
            variable["value"] = _TRIAL_PARAMETER.sub(look_up, str(variable["value"]))


def _metrics(section: Section, pod: Members, trainer: Members) -> tuple[Members, str]:
    """The `metrics` field, and a shell command to run before the trainer's, if one is needed."""
    collector, origin = section.section("collector"), section.section("source")
    kinds = ("StdOut", "File", "TensorFlowEvent", "Push", "None", "PrometheusMetric", "Custom")
    kind = collector.word("kind", kinds, "StdOut")
    if kind in ("PrometheusMetric", "Custom"):
        raise collector.refusal(
            "kind", f"a {kind} collector cannot be carried over: use StdOut, File or TensorFlowEvent"
        )
    if kind in ("Push", "None"):
        collector.note("kind", "Katib's report_metrics() is not read: call sweepjob.log() in its place")
        return {"source": "push"}, ""
    location = origin.section("fileSystemPath")
    location.skip("kind")
    if kind == "TensorFlowEvent":
        collector.note("kind", "the metric's name must be a whole tag, where Katib also takes the start of one")
        return {"source": "tensorboard", "path": location.text("path", "/var/log/katib/tfevent/")}, ""
    is_json = location.word("format", ("TEXT", "JSON"), "TEXT") == "JSON"
    patterns = origin.section("filter").items("metricsFormat", []) or ([] if is_json else [_NAME_EQUALS_VALUE])
    metrics = {"source": "stdout", "patterns": patterns}
    if kind == "StdOut":
        return metrics, ""
    path = location.text("path", "/var/log/katib/metrics.log")
    location.note("path", "the script's writes to this file go to its log instead, and metrics are read there")
    return metrics, _redirect_to_log(path, pod, trainer)


def _redirect_to_log(path: str, pod: Members, trainer: Members) -> str:
    mention = re.compile(rf"(?<![\w./-]){re.escape(path)}(?![\w./-])")
    if any(mention.search(word) for key in ("command", "args") for word in trainer.get(key, [])):
        for key in trainer.keys() & {"command", "args"}:
            trainer[key] = [mention.sub(_STDOUT, word) for word in trainer[key]]
        return ""
    folder = posixpath.dirname(path)
    if folder not in str(trainer.get("volumeMounts")):
        mount_empty_dir(pod, trainer, "metrics", folder, {})
    return f"ln -sf {_STDOUT} {quote(path)}\n"


def _keep_shell_meaning(section: Section, trainer: Members, space: Members, setup: str, *, was_wrapped: bool) -> None:
    """To collect metrics, Katib joins the command's words with spaces and hands them to `sh -c`."""
    words: list[str] = trainer.get("command", []) + trainer.get("args", [])
    script = Script(section, "trialSpec", space)
    if len(words) > 2 and posixpath.basename(words[0]) in _SHELLS and re.fullmatch(r"-\w*c", words[1]):
        is_joined = was_wrapped and words[0] in _SHELLS and words[1] == "-c"
        text, rest = (" ".join(words[2:]), []) if is_joined else (words[2], words[3:])
        command = [*words[:2], script.with_variables(setup + text), *rest]
    elif not trainer.get("command"):
        if setup:
            raise section.refusal(
                "trialSpec", "the trainer needs a `command`, so that its metrics file can go to the log"
            )
        return
    elif was_wrapped and not all(map(is_one_word, words)) and not _has_inline_program(words):
        section.note("trialSpec", "the command is read as one shell line, as Katib reads it")
        command = script.command(setup + " ".join(words).strip(), "sh")
    elif setup:
        command = script.command(f"{setup}exec {' '.join(map(quote, words))}", "sh")
    else:
        return
    trainer.pop("args", None)
    trainer["command"] = command


def _has_inline_program(words: list[str]) -> bool:
    """An unquoted program after `-c` would not survive the joining, so it was not written for it."""
    return any(flag == "-c" and " " in word and word[0] not in "'\"" for flag, word in pairwise(words))


def _note_conditions(section: Section) -> None:
    for key, usual in (("successCondition", '"Complete"|"Succeeded"'), ("failureCondition", '"Failed"')):
        if not re.search(usual, section.text(key, "")):
            section.drop(key, "a trial succeeds when its trainer exits with 0")
    section.drop("primaryPodLabels", "a trial's first pod reports")
    if section.get("retain"):
        section.drop("retain", "a trial's SweepTrial keeps its curves and the end of its log")
